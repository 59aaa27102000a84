.PHONY: interop-s3 interop-s3-seaweedfs interop-s3-memory
interop: interop-s3
interop-s3: interop-s3-seaweedfs interop-s3-memory

# What `make test` runs on MinIO.
interop-s3-seaweedfs: build
	TOLLKEEPER_S3_SERVER=seaweedfs TOLLKEEPER_BUILD=$(BUILD) $(RUN) pytest tests/e2e/test_s3.py

# It needs 12 GB in the temporary folder.
interop-s3-memory: build
	TOLLKEEPER_BUILD=$(BUILD) $(RUN) pytest -s tests/interop/s3
