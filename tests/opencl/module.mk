ifneq ($(call wanted,opencl),)

opencl_objects = $(call objects,$(addprefix tests/opencl/,$(1)))
OPENCL_HELPERS := $(TEST_PLUGIN_DIR)/opencl
OPENCL_BACKENDS := $(PLUGIN_DIR)/libtenon_cpu.so $(PLUGIN_DIR)/libtenon_opencl.so

$(eval $(call test_program,opencl-large,$(call opencl_objects,large_test fixture)))
$(eval $(call test_program,opencl-device,\
  $(call opencl_objects,device_test faults_test order_test tables_test fixture) $(KIT_RUNNER_OBJECTS),-lOpenCL -ldl))
$(eval $(call test_program,opencl-guest,$(call opencl_objects,guest_test fixture),-ldl -lm))
$(eval $(call shared_object,$(OPENCL_HELPERS)/libtenon_doubler.so,\
  $(call opencl_objects,doubler),-lOpenCL))
$(eval $(call shared_object,$(OPENCL_HELPERS)/shim.so,$(call opencl_objects,shim),-ldl))
$(eval $(call shared_object,$(OPENCL_HELPERS)/mock_driver.so,$(call opencl_objects,mock_driver)))

.PHONY: check-opencl check-opencl-device check-opencl-guest check-opencl-drivers check-opencl-spills
.PHONY: check-opencl-styles check-opencl-oclgrind check-opencl-large
CHECKS += check-opencl check-opencl-device check-opencl-guest
NATIVE_CHECKS += check-opencl-device
SLOW_CHECKS += check-opencl-styles check-opencl-oclgrind check-opencl-large
SLOW_CHECKS += check-opencl-drivers check-opencl-spills
NEEDS_test += ocl-icd-opencl-dev:package
NEEDS_ci += oclgrind:command=oclgrind clang-15:command=clang-15 libclc-15:package

ON_OPENCL = $(TEST_ENV) TENON_BACKEND=opencl TENON_FALLBACK=error
# Takes a list of dtypes, or runs them all.
OPENCL_SAMPLE := $(TEST_DIR)/digest 3 tests/opencl/long-cases.txt
# Compiling takes most of the time, and each dtype needs programs of its own.
opencl_dtypes = $(shell echo $(call sample,$(1),$(2)) | tr ' ' ,)
OPENCL_DTYPES := bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 \
  complex128 uint16 uint32 uint64

check-opencl: all $(TEST_DIR)/ops $(TEST_DIR)/digest $(OPENCL_HELPERS)/mock_driver.so $(VENV_READY)
	$(ON_OPENCL) $(OPENCL_SAMPLE)
	$(ON_OPENCL) TENON_OPENCL_STYLE=gpu $(OPENCL_SAMPLE) float32
	$(ON_OPENCL) $(TEST_DIR)/ops
	$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/opencl

check-opencl-device: $(OPENCL_BACKENDS) $(BUILD)/lib/tenon/tenon-trial $(TEST_DIR)/opencl-device \
  $(OPENCL_HELPERS)/libtenon_doubler.so $(OPENCL_HELPERS)/shim.so
	$(TEST_ENV) $(TEST_DIR)/opencl-device

GUEST_TEST := $(OPENCL_BACKENDS) $(BUILD)/lib/tenon/tenon-trial $(TEST_DIR)/opencl-guest \
  $(OPENCL_HELPERS)/shim.so

check-opencl-guest: $(GUEST_TEST)
	$(TEST_ENV) $(TEST_DIR)/opencl-guest

# Other checks cover the installed driver, which is `system` here.
OPENCL_DRIVERS ?= $(call sample,2,pocl-cpu intel-opencl-rt)
OPENCL_DRIVER_DIR ?= $(BUILD)/drivers
OPENCL_DRIVER_DTYPES ?= float32

check-opencl-drivers: all $(GUEST_TEST)
	$(TEST_ENV) tests/opencl/drivers.sh $(abspath $(BUILD) $(OPENCL_DRIVER_DIR)) \
	  $(OPENCL_DRIVER_DTYPES) $(OPENCL_DRIVERS)

# The kit's cases fill an empty cache with every program that they need. PoCL keeps its warm one.
check-opencl-spills: $(OPENCL_BACKENDS) $(TEST_DIR)/digest $(VENV_READY)
	rm -rf $(BUILD)/spills
	$(ON_OPENCL) TENON_OPENCL_STYLE=gpu XDG_CACHE_HOME=$(abspath $(BUILD))/spills \
	  POCL_CACHE_DIR=$(abspath $(BUILD))/cache/pocl/kcache $(OPENCL_SAMPLE) \
	  $(call opencl_dtypes,2,float32 float64 int64 float16)
	$(VENV)/bin/python tests/opencl/spills.py $(BUILD)/spills/tenon/opencl

check-opencl-styles: $(OPENCL_BACKENDS) $(TEST_DIR)/digest $(TEST_DIR)/ops $(OPENCL_HELPERS)/shim.so
	$(ON_OPENCL) TENON_OPENCL_LIBRARY=$(abspath $(OPENCL_HELPERS))/shim.so SHIM_HAS_NO_CACHE=1 \
	  $(OPENCL_SAMPLE)
	$(ON_OPENCL) TENON_OPENCL_STYLE=gpu $(OPENCL_SAMPLE) $(call opencl_dtypes,4,$(OPENCL_DTYPES))
	$(ON_OPENCL) TENON_OPENCL_STYLE=gpu $(TEST_DIR)/ops
	$(ON_OPENCL) TENON_OPENCL_STYLE=gpu TENON_OPENCL_GROUP=7 TENON_OPENCL_FP64=0 \
	  DIGEST_ALLOWS_DECLINES=1 $(OPENCL_SAMPLE) float16,float64

check-opencl-oclgrind: $(OPENCL_BACKENDS) $(TEST_DIR)/digest $(TEST_DIR)/ops \
  $(OPENCL_HELPERS)/shim.so
	$(TEST_ENV) tests/opencl/oclgrind.sh $(abspath $(BUILD))

# PoCL would take minutes over the GPU style's scan.
check-opencl-large: $(OPENCL_BACKENDS) $(TEST_DIR)/opencl-large
	$(ALONE) $(ON_OPENCL) $(TEST_DIR)/opencl-large --jobs 1
	$(ALONE) $(ON_OPENCL) TENON_OPENCL_STYLE=gpu $(TEST_DIR)/opencl-large --jobs 1 \
	  --filter 'large/!(cummax*)'

endif
