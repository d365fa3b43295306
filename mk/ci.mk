# The slower checks. With SAMPLE=1, as in .ci/run, they take turns by SEED.

NEEDS_ci += clang:command=clang clang-format:command=clang-format clang-tidy:command=clang-tidy \
  shellcheck:command=shellcheck git:command=git

SANITIZE_ADDRESS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE_THREAD := -O1 -g -fsanitize=thread
SUBMAKE = $(MAKE) VENV=$(VENV) PEERS=$(PEERS)

.PHONY: lint test-full test-deep test-sanitizers test-asan test-tsan needs-ci
.PHONY: check-deep check-native check-threads

test-full: ## run every check that there is, with nothing sampled
	@for target in demo test lint test-sanitizers test-deep test-peers; do \
	  $(MAKE) WERROR=1 $$target || exit; \
	done

needs-ci:
	@$(call install_needs,build demo test ci)

lint: needs-ci ## run the formatters, linters and the type checker
	@$(MAKE) all $(VENV_READY)
	@MAKE='$(SUBMAKE)' SAMPLE=$(SAMPLE) SEED=$(SEED) \
	  mk/scripts/lint.sh $(BUILD) $(VENV) $(CORE_ROOMS)

test-deep: needs-ci ## run the slow tests: huge tensors, emulators, fuzzers, installs, the docs
	@$(MAKE) check-deep

check-deep: $(CI_CHECKS) $(call sample,3,$(SLOW_CHECKS))
check-native: $(NATIVE_CHECKS)
check-threads: $(THREAD_CHECKS)

test-sanitizers: ## run tests under ASan and UBSan, then under TSan
	@for target in $(call sample,2,test-asan test-tsan); do $(MAKE) $$target || exit; done

# Criterion passes a test whose process leaks as it exits, so the log is searched for reports too.
# Some tests ask for more memory than exists, to see the error.
test-asan: needs-ci
	@mkdir -p $(BUILD)
	@ASAN_OPTIONS=allocator_may_return_null=1 LSAN_OPTIONS=suppressions='$(CURDIR)/tests/leaks.supp' \
	  $(SUBMAKE) BUILD=$(BUILD)/asan CFLAGS='$(SANITIZE_ADDRESS)' check-native \
	  > $(BUILD)/asan.log 2>&1; status=$$?; cat $(BUILD)/asan.log; \
	  [ $$status = 0 ] && ! grep 'SUMMARY: AddressSanitizer' $(BUILD)/asan.log

# ThreadSanitizer needs the address space laid out as it expects, which some kernels' randomisation
# does not do.
test-tsan: needs-ci
	@TSAN_OPTIONS='allocator_may_return_null=1 halt_on_error=1' \
	  $(shell setarch -R true 2>/dev/null && echo setarch -R) \
	  $(SUBMAKE) BUILD=$(BUILD)/tsan CFLAGS='$(SANITIZE_THREAD)' check-threads
