# `tenon new --primitives` hands this out. It is built for the tests, and not installed.
STARTER := $(TEST_PLUGIN_DIR)/starter/libtenon_starter.so
$(eval $(call shared_object,$(STARTER),$(call objects,plugins/primitives/plugin.c),-lm))
