# kernels/ is compiled once for each instruction set. Everything else is baseline code.
CPU_KERNEL_SOURCES := $(wildcard plugins/cpu/kernels/*.c)
CPU_KERNEL_FLAGS := -fopenmp-simd -fno-strict-aliasing -fno-trapping-math -fno-math-errno \
  -fno-plt -Wno-psabi -Wno-pass-failed
CPU_FLAGS_baseline := -DVECTOR_BYTES=16
CPU_FLAGS_avx2 := -DVECTOR_BYTES=32 -mavx2 -mfma -mf16c
CPU_FLAGS_avx512 := -DVECTOR_BYTES=64 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c \
  -mprefer-vector-width=512

cpu_kernel_objects = $(CPU_KERNEL_SOURCES:plugins/cpu/kernels/%.c=$(BUILD)/obj/plugins/cpu/$(1)/%.o)

# $(call cpu_path,FOLDER,NAME,FLAGS): compiles the kernels into FOLDER, as the table cpu_path_NAME.
define cpu_path
$(call tables,$(BUILD)/obj/plugins/cpu/$(1)/table.o,KERNELS,$(CPU_KERNEL_SOURCES))
$(BUILD)/obj/plugins/cpu/$(1)/%.o: EXTRA_CFLAGS += $(CPU_KERNEL_FLAGS) -DCPU_PATH=$(2) $(3)
$(addprefix $(BUILD)/obj/plugins/cpu/$(1)/,elementwise.o fold.o): EXTRA_CFLAGS += -fwrapv
$(BUILD)/obj/plugins/cpu/$(1)/product.o: EXTRA_CFLAGS += -ffp-contract=fast
$(BUILD)/obj/plugins/cpu/$(1)/%.o: plugins/cpu/kernels/%.c $(FLAGS_FILE)
	$$(call say,CC,$$<:$(1))
	@mkdir -p $$(@D)
	$$(Q)$$(COMPILE_C) -o $$@ $$<
endef

CPU_PATHS := baseline $(if $(filter x86_64,$(ARCH)),avx2 avx512)
$(foreach path,$(CPU_PATHS),$(eval $(call cpu_path,$(path),$(path),$(CPU_FLAGS_$(path)))))

CPU_HOST_OBJECTS := $(call objects,$(wildcard plugins/cpu/*.c))
$(CPU_HOST_OBJECTS): INCLUDES += $(COMMON_INCLUDES)
CPU_KERNEL_OBJECTS := $(foreach path,$(CPU_PATHS),$(call cpu_kernel_objects,$(path)))
CPU_OBJECTS := $(CPU_HOST_OBJECTS) $(call objects,core/common/limits.c) $(CPU_KERNEL_OBJECTS)
CPU_LIBRARIES := -lm
$(eval $(call plugin,cpu,$(CPU_OBJECTS),$(CPU_LIBRARIES)))

# `make WITHOUT=pthreadpool` gives a plugin that runs on one thread. 1.0 used that library.
$(CPU_HOST_OBJECTS): EXTRA_CFLAGS += $(if $(call wanted,pthreadpool),,-DCPU_WITHOUT_THREADS)
