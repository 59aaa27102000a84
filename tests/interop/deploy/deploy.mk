# What deploy/ holds, the packages, and the status page in a browser. Debian's packages chromium,
# chromium-driver, prometheus (for promtool) and systemd have the programs that conda-forge lacks.

.PHONY: interop-deploy
interop: interop-deploy

interop-deploy: build
	$(RUN) cmake --build $(BUILD) --target python_stubs
	tools=$$(tools/environment tests/interop/deploy/environment.yml) && \
	  PATH="$$tools/bin:$$PATH" TOLLKEEPER_BUILD=$(BUILD) $(RUN) pytest tests/interop/deploy
