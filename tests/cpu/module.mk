# $(TEST_DIR)/ops tests the ops on the selected device, so other backends run it too.
KIT_RUNNER_OBJECTS := $(call objects,tests/cpu/kit.c \
  $(wildcard tools/conform/cases/*.c tools/conform/ops/*.c) \
  $(addprefix tools/conform/worker/,binding.c region.c verify.c))
CPU_FIXTURE_OBJECTS := $(call objects,tests/cpu/ops/fixture.c)
$(eval $(call test_program,ops,$(call objects,$(wildcard tests/cpu/ops/*.c))))
$(eval $(call test_program,cpu,$(call objects,$(addprefix tests/cpu/,same_bits.c threads.c device.c \
  tables.c) core/common/limits.c) $(CPU_FIXTURE_OBJECTS) $(KIT_RUNNER_OBJECTS)))
$(eval $(call test_program,cpu-huge,$(call objects,tests/cpu/huge.c) $(CPU_FIXTURE_OBJECTS)))
$(eval $(call host_program,$(TEST_DIR)/digest,$(call objects,tests/cpu/digest.c) $(KIT_RUNNER_OBJECTS)))

# The plugin again, with its 64-byte kernels compiled to AVX2, so that they run without AVX-512.
CPU_WIDE_PLUGIN := $(TEST_PLUGIN_DIR)/cpu_wide.so
CPU_WIDE_SETTINGS := $(BUILD)/obj/plugins/cpu/wide/settings.o
$(eval $(call cpu_path,wide,avx512,$(subst =32,=64,$(if $(filter avx2,$(CPU_PATHS)),$(CPU_FLAGS_avx2),-DVECTOR_BYTES=32))))
$(CPU_WIDE_SETTINGS): plugins/cpu/settings.c $(FLAGS_FILE)
	$(call say,CC,$<:wide)
	@mkdir -p $(@D)
	$(Q)$(COMPILE_C) -DCPU_AVX512_IS_EMULATED -o $@ $<
CPU_WIDE_OBJECTS := $(CPU_WIDE_SETTINGS) $(call cpu_kernel_objects,wide) \
  $(filter-out %/settings.o $(call cpu_kernel_objects,avx512),$(CPU_OBJECTS))
$(eval $(call shared_object,$(CPU_WIDE_PLUGIN),$(CPU_WIDE_OBJECTS),$(CPU_LIBRARIES)))

# And as `make WITHOUT=pthreadpool` builds it. That leaves the kernels alone, so it borrows them.
CPU_LONE_PLUGIN := $(TEST_PLUGIN_DIR)/cpu_one_thread.so
$(CPU_LONE_PLUGIN): $(CPU_OBJECTS) plugins/cpu/module.mk
	$(Q)$(MAKE) BUILD=$(BUILD)/one-thread WITHOUT='pthreadpool $(WITHOUT)' \
	  CPU_KERNEL_OBJECTS='$(CPU_KERNEL_OBJECTS)' $(BUILD)/one-thread/lib/tenon/plugins/libtenon_cpu.so
	$(Q)install -D $(BUILD)/one-thread/lib/tenon/plugins/libtenon_cpu.so $@

CPU_PLUGIN := $(PLUGIN_DIR)/libtenon_cpu.so

.PHONY: check-ops check-cpu check-cpu-library check-cpu-races check-cpu-huge check-cpu-emulated
CHECKS += check-ops check-cpu check-cpu-library
NATIVE_CHECKS += check-ops check-cpu
THREAD_CHECKS += check-cpu-races
SLOW_CHECKS += check-cpu-huge check-cpu-emulated
NEEDS_ci += qemu-user:command=qemu-aarch64 gcc-aarch64-linux-gnu:command=aarch64-linux-gnu-gcc \
  libc6-dev-arm64-cross:file=/usr/aarch64-linux-gnu/include/stdio.h

check-ops: $(TEST_DIR)/ops $(CPU_PLUGIN)
	$(TEST_ENV) $(TEST_DIR)/ops

check-cpu: $(TEST_DIR)/cpu $(CPU_PLUGIN) $(CPU_WIDE_PLUGIN) $(CPU_LONE_PLUGIN)
	$(TEST_ENV) $(TEST_DIR)/cpu

check-cpu-library: $(CPU_PLUGIN) $(VENV_READY)
	$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/cpu/test_library.py

# Every op on several threads; the later runs have lines and tiles enough to be shared.
check-cpu-races: $(TEST_DIR)/digest $(CPU_PLUGIN)
	$(TEST_ENV) TENON_NUM_THREADS=5 TENON_CPU_CACHE_BYTES=0 $(TEST_DIR)/digest 23 /dev/null
	$(TEST_ENV) TENON_NUM_THREADS=3 TENON_CPU_CACHE_BYTES=0 $(TEST_DIR)/digest 0 \
	  tests/cpu/long-cases.txt uint8,float16,float32,int64,complex64
	$(TEST_ENV) TENON_NUM_THREADS=3 TENON_CPU_CACHE_BYTES=0 $(TEST_DIR)/digest 0 \
	  tests/cpu/tile-cases.txt

check-cpu-huge: $(TEST_DIR)/cpu-huge $(CPU_PLUGIN)
	$(ALONE) $(TEST_ENV) $(TEST_DIR)/cpu-huge --jobs 1

check-cpu-emulated: all $(TEST_DIR)/digest
	$(MAKE) BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc CFLAGS=-O2 \
	  WITHOUT='opencl foreign' $(BUILD)/aarch64/tests/digest \
	  $(BUILD)/aarch64/lib/tenon/plugins/libtenon_cpu.so
	$(TEST_ENV) tests/cpu/emulated.sh $(BUILD) $(BUILD)/aarch64
