# The independent writer and reader of Iceberg tables, and the benchmark's peer.
name: tollkeeper-iceberg
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - pyiceberg[pyarrow,pyiceberg-core,snappy,sql-postgres]==0.12.0
      - grpcio==1.83.1
      - polars==2.1.0
      - protobuf==7.35.1
      - pytest==9.1.1
