# Two S3 servers, which differ in the conditions that they honour.
name: tollkeeper-s3
channels:
  - conda-forge
dependencies:
  - minio-client=2025.08.13.08.35.41
  - minio-server=2025.01.20.14.49.07
  - seaweedfs=4.18
