# The peers of the audit benchmark.
name: tollkeeper-bench-audit
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - duckdb==1.5.1
      - pandera==0.35.0
      - polars==2.1.0
      - soda-duckdb==4.28.0
      - tollkeeper==0.1.0b1
