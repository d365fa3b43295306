# The slower checks. .ci/run runs them all.

NEEDS_ci += clang:command=clang clang-format:command=clang-format clang-tidy:command=clang-tidy \
  shellcheck:command=shellcheck git:command=git

SANITIZE_ADDRESS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE_THREAD := -O1 -g -fsanitize=thread
SUBMAKE = $(MAKE) VENV=$(VENV) PEERS=$(PEERS)

.PHONY: lint test-deep test-sanitizers needs-ci check-deep check-native check-threads

needs-ci:
	@$(call install_needs,build demo test ci)

lint: needs-ci ## run the formatters, linters and the type checker
	@$(MAKE) all $(VENV_READY)
	@MAKE='$(SUBMAKE)' mk/scripts/lint.sh $(BUILD) $(VENV) $(CORE_ROOMS)

test-deep: needs-ci ## run the slow tests: huge tensors, emulators, fuzzers, installs, the docs
	@$(MAKE) check-deep

check-deep: $(CI_CHECKS)
check-native: $(NATIVE_CHECKS)
check-threads: $(THREAD_CHECKS)

# Criterion passes a test whose process leaks as it exits, so the log is searched for reports too.
# Some tests ask for more memory than exists, to see the error. ThreadSanitizer needs the address
# space laid out as it expects, which some kernels' randomisation does not do.
test-sanitizers: needs-ci ## run tests under ASan and UBSan, then under TSan
	@mkdir -p $(BUILD)
	@ASAN_OPTIONS=allocator_may_return_null=1 LSAN_OPTIONS=suppressions='$(CURDIR)/tests/leaks.supp' \
	  $(SUBMAKE) BUILD=$(BUILD)/asan CFLAGS='$(SANITIZE_ADDRESS)' check-native \
	  > $(BUILD)/asan.log 2>&1; status=$$?; cat $(BUILD)/asan.log; \
	  [ $$status = 0 ] && ! grep 'SUMMARY: AddressSanitizer' $(BUILD)/asan.log
	@TSAN_OPTIONS='allocator_may_return_null=1 halt_on_error=1' \
	  $(shell setarch -R true 2>/dev/null && echo setarch -R) \
	  $(SUBMAKE) BUILD=$(BUILD)/tsan CFLAGS='$(SANITIZE_THREAD)' check-threads
