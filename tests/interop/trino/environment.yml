# Trino, and a Java to run it.
name: tollkeeper-trino
channels:
  - conda-forge
dependencies:
  - trino-server=434
