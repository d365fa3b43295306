XPU_STUB_OBJECTS := $(call objects,$(wildcard plugins/xpu_stub/*.c plugins/xpu_stub/sdk/*.c))
$(eval $(call plugin,xpu_stub,$(XPU_STUB_OBJECTS)))
