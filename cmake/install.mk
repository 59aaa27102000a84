# `make package` and `make install`. What they hold is in install.cmake.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^project.tollkeeper VERSION \([^ ]*\).*/\1/p' CMakeLists.txt)
PACKAGE := tollkeeper-$(VERSION)-linux-$(shell uname -m)

.PHONY: package install

package: build
	rm -rf $(BUILD)/package
	$(RUN) cmake --install $(BUILD) --component programs --prefix $(BUILD)/package/$(PACKAGE) >/dev/null
	tar -czf $(BUILD)/$(PACKAGE).tar.gz --owner=0 --group=0 -C $(BUILD)/package $(PACKAGE)
	@echo $(BUILD)/$(PACKAGE).tar.gz

install: build
	$(RUN) cmake --install $(BUILD) --prefix "$(PREFIX)"
