.PHONY: asan ubsan tsan

# Every test, under AddressSanitizer and UndefinedBehaviorSanitizer, which share one build. A test
# may take a dead daemon for one that it killed, so any report fails the run by itself. The
# one line that is let through comes from a process that was killed during its search for leaks.
REPORTS := $(CURDIR)/build-asan/reports
ASAN := verify_asan_link_order=0:quarantine_size_mb=32:suppressions=$(CURDIR)/tests/sanitizers/asan.supp
asan:
	rm -rf $(REPORTS) && mkdir -p $(REPORTS)
	status=0; ASAN_OPTIONS=log_path=$(REPORTS)/asan:$(ASAN) \
	  UBSAN_OPTIONS=log_path=$(REPORTS)/ubsan:print_stacktrace=1 \
	  TOLLKEEPER_SANITIZED=1 $(MAKE) -k test PRESET=asan || status=$$?; \
	! grep -rv "Unable to get registers from thread" $(REPORTS) && exit $$status

ubsan: asan

# The store, the waiters, sessions and the archive, from many threads. ThreadSanitizer cannot see
# the locks inside a prebuilt library, so the whole daemon would give only false reports.
tsan:
	$(MAKE) configure PRESET=tsan
	$(RUN) cmake --build build-tsan -j $(JOBS) --target concurrency_test store_test
	TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1 $(RUN) \
	  python tests/support/postgres.py setarch --addr-no-randomize \
	  ctest --test-dir build-tsan --output-on-failure -R '^(concurrency|store)_test'
