# `make check-fuzz` runs each libFuzzer target briefly, from a fixed seed. For a longer search:
#
#   make check-fuzz FUZZ_OPTIONS='-max_total_time=120 -seed=0' FUZZ_TARGETS='npy call'

CI_CHECKS += check-fuzz
NEEDS_ci += clang:command=clang libclang-rt-dev:package
.PHONY: check-fuzz fuzzers

FUZZ_TARGETS ?= npy values settings call $(if $(call wanted,foreign),manifest)
FUZZ_OPTIONS ?= -runs=100000 -max_total_time=10
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
  -Wno-pass-failed

FUZZ_SUBJECT_npy := $(call objects,$(wildcard tools/support/npy*.c) tools/support/output_file.c)
FUZZ_SUBJECT_values := $(FUZZ_SUBJECT_npy) $(call objects,core/common/utf8.c) \
  $(call objects,tools/cli/arguments.c tools/cli/inputs.c tools/cli/command.c tools/support/text.c)
FUZZ_SUBJECT_manifest := $(FOREIGN_OBJECTS)
FUZZ_LIBRARIES_manifest := -ljansson -lffi -ldl

define fuzzer
$(call host_program,$(TEST_DIR)/fuzz_$(1),$(call objects,tests/fuzz/$(1).c),\
  -fsanitize=fuzzer $(FUZZ_SUBJECT_$(1)) $(FUZZ_LIBRARIES_$(1)))
$(TEST_DIR)/fuzz_$(1): $(FUZZ_SUBJECT_$(1))
endef
$(foreach target,$(FUZZ_TARGETS),$(eval $(call fuzzer,$(target))))

fuzzers: $(FUZZ_TARGETS:%=$(TEST_DIR)/fuzz_%) \
  $(patsubst %,$(PLUGIN_DIR)/libtenon_%.so,cpu xpu_stub custom_device)

check-fuzz:
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='$(FUZZ_CFLAGS)' fuzzers
	$(Q)for target in $(FUZZ_TARGETS); do \
	  $(TEST_ENV) tests/fuzz/run.sh $(FUZZ_BUILD) $$target $(FUZZ_OPTIONS) || exit; \
	done
