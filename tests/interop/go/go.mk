.PHONY: interop-go
interop: interop-go

# It needs go on PATH.
interop-go: build
	TOLLKEEPER_BUILD=$(BUILD) $(RUN) pytest tests/interop/go
