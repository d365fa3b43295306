$(eval $(call plugin,custom_device,$(call objects,plugins/custom_device/plugin.c)))
