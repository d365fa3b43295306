ODD_DIR := $(TEST_DIR)/odd
ODD_VARIANTS := crash crash_in_load exit hang counted fast_math no_device withdraws refuses noisy short \
  long twice older newer other_major bad_name wild_name lacks_slot impostor null_descriptor \
  missing_symbol missing_library sdk1 sdk2 loses_upload
odd_plugin = $(ODD_DIR)/$(1)/libtenon_$(1).so
ODD_PLUGINS := $(foreach name,$(ODD_VARIANTS),$(call odd_plugin,$(name)))
ODD_BUILD = $(CC) $(BASE_CFLAGS) $(ABI_INCLUDES) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -shared -o $@ $<

$(ODD_DIR)/libodd_sdk%.so: tests/core/plugins/odd_sdk.c $(FLAGS_FILE)
	@mkdir -p $(@D)
	$(Q)$(ODD_BUILD) -DSDK_VERSION='"version $*"'

ODD_SDK = -DNEEDS_SDK -L$(ODD_DIR) -lodd_sdk$(1)
ODD_FLAGS_missing_symbol := -DNEEDS_SDK
ODD_FLAGS_missing_library := $(call ODD_SDK,1)
ODD_FLAGS_sdk1 := $(call ODD_SDK,1) -Wl,-rpath,'$$ORIGIN/..'
ODD_FLAGS_sdk2 := $(call ODD_SDK,2) -Wl,-rpath,'$$ORIGIN/..'

$(ODD_PLUGINS): tests/core/plugins/odd.c $(wildcard abi/tenon/*.h) $(FLAGS_FILE) \
  $(ODD_DIR)/libodd_sdk1.so $(ODD_DIR)/libodd_sdk2.so
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)$(ODD_BUILD) -DVARIANT='"$(notdir $(@D))"' $(ODD_FLAGS_$(notdir $(@D)))

$(eval $(call shared_object,$(call odd_plugin,extras),$(call objects,tests/core/plugins/extras.c)))
$(eval $(call shared_object,$(call odd_plugin,reduced),$(call objects,tests/core/plugins/reduced.c),-ldl))
$(eval $(call test_program,core,$(call objects,$(wildcard tests/core/*.c))))
$(foreach name,allocation soak stress model, \
  $(eval $(call host_program,$(TEST_DIR)/$(name),$(call objects,tests/core/programs/$(name).c))))

CORE_TEST_NEEDS := $(TRIAL) $(call odd_plugin,extras) $(call odd_plugin,reduced) $(STARTER) \
  $(foreach name,cpu xpu_stub custom_device,$(PLUGIN_DIR)/libtenon_$(name).so)

.PHONY: check-core check-stress check-model check-allocation check-soak
check-core: $(TEST_DIR)/core $(ODD_PLUGINS) $(CORE_TEST_NEEDS) $(filter %/libtenon_foreign.so,$(PRODUCTS))
	$(Q)$(TEST_ENV) $<

check-stress: $(TEST_DIR)/stress $(CORE_TEST_NEEDS)
	$(Q)$(TEST_ENV) $<

# `make check-model SEED=N` repeats a run.
check-model: $(TEST_DIR)/model $(CORE_TEST_NEEDS)
	$(Q)for driver in 1.1 1.0 no_events serial serial_no_events; do \
	  $(TEST_ENV) REDUCED=$$driver TENON_PLUGIN_PATH=$(abspath $(ODD_DIR)/reduced) $< $(SEED) || exit; \
	done

# These two replace or measure the C library's allocator, so they cannot run under a sanitizer.
check-allocation: $(TEST_DIR)/allocation $(CORE_TEST_NEEDS) $(filter $(PLUGIN_DIR)/%,$(PRODUCTS))
	$(Q)$(TEST_ENV) GLIBC_TUNABLES=glibc.pthread.stack_cache_size=1000000000 $< $(abspath $(ODD_DIR)/extras)

check-soak: $(TEST_DIR)/soak $(CORE_TEST_NEEDS)
	$(Q)$(TEST_ENV) $<

CHECKS += check-core check-stress check-model
NATIVE_CHECKS += check-core check-stress check-model
THREAD_CHECKS += check-stress check-model
CI_CHECKS += check-allocation check-soak

.PHONY: check-generated
check-generated: $(VENV_READY)
	$(Q)CC='$(CC)' $(VENV)/bin/python mk/scripts/generate.py --check
CHECKS += check-generated
