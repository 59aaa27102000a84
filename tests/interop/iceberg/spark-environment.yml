# Spark, and PyIceberg to read what it wrote.
name: tollkeeper-spark
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - pyiceberg[pyarrow,sql-postgres]==0.12.0
      - pyspark==3.5.7
      - pytest==9.1.1
