FOREIGN_SOURCES := $(wildcard plugins/foreign/*.c)
FOREIGN_OBJECTS := $(call objects,$(FOREIGN_SOURCES))
$(FOREIGN_OBJECTS): EXTRA_CFLAGS += -DPLUGIN_VERSION='"$(VERSION)"'
$(eval $(call plugin,foreign,$(FOREIGN_OBJECTS),-ljansson -lffi -ldl))

ifneq ($(call wanted,foreign),)
NEEDS_build += libjansson-dev:header=jansson.h libffi-dev:header=ffi.h
endif
