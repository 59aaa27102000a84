# The peers of the signal benchmark.
name: tollkeeper-bench-signals
channels:
  - conda-forge
dependencies:
  - etcd=3.4.16
  - python=3.11
  - pip
  - pip:
      - tollkeeper[polars]==0.1.0b1
