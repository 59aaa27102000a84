# The peer of the lineage benchmark: sqlglot with its compiled extension.
name: tollkeeper-bench-lineage
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - sqlglot==30.30.0
      - sqlglotc==30.30.0
