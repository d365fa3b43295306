OPENCL_PLUGIN := $(PLUGIN_DIR)/libtenon_opencl.so
OPENCL_OBJECTS := $(call objects,$(wildcard plugins/opencl/*.c plugins/opencl/ops/*.c))

$(OPENCL_OBJECTS): INCLUDES += -Iplugins/opencl $(COMMON_INCLUDES)
# The assembler embeds these, so the compiler's dependency list misses them.
$(call objects,plugins/opencl/sources.c): $(wildcard plugins/opencl/kernels/*)
$(eval $(call tables,$(call objects,plugins/opencl/registry.c),KERNELS,$(wildcard plugins/opencl/ops/*.c)))
$(eval $(call plugin,opencl,$(OPENCL_OBJECTS) $(call objects,core/common/cache.c),-ldl -lm))

ifneq ($(call wanted,opencl),)
NEEDS_build += opencl-c-headers:header=CL/cl.h
NEEDS_demo += ocl-icd-libopencl1:library=libOpenCL.so.1 \
  'pocl-opencl-icd:file=/etc/OpenCL/vendors/*.icd'
endif
