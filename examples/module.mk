EXAMPLE_HOST := $(BUILD)/examples/peak
$(eval $(call host_program,$(EXAMPLE_HOST),$(call objects,examples/host/peak.c)))
