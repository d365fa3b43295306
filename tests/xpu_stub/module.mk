CHECKS += check-xpu-stub
NATIVE_CHECKS += check-xpu-stub
.PHONY: check-xpu-stub

$(eval $(call test_program,xpu_stub,$(call objects,$(wildcard tests/xpu_stub/*.c)),\
  $(filter %/sdk/device.o %/sdk/queue.o,$(XPU_STUB_OBJECTS))))
$(TEST_DIR)/xpu_stub: $(XPU_STUB_OBJECTS)

check-xpu-stub: $(TEST_DIR)/xpu_stub $(PLUGIN_DIR)/libtenon_cpu.so $(PLUGIN_DIR)/libtenon_xpu_stub.so
	$(Q)$(TEST_ENV) $< --timeout 300
