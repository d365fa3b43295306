SONAME := libtenon.so.$(firstword $(subst ., ,$(VERSION)))
LIBTENON_FILE := $(BUILD)/lib/libtenon.so.$(VERSION)
TRIAL := $(BUILD)/lib/tenon/tenon-trial
PRODUCTS += $(LIBTENON) $(TRIAL)

# In order: each room sees only those before it, which `make lint` checks.
CORE_ROOMS := common base loader device tensor dispatch ops
CORE_OBJECTS := $(call objects,$(wildcard $(CORE_ROOMS:%=core/%/*.c)))
TRIAL_OBJECTS := $(call objects,core/trial_main.c)

# core/common needs only libc, and plugins and tools compile it in too. Its headers lie apart, so
# that those see no other private header.
COMMON_INCLUDES := -Icore/common/include
COMMON_OBJECTS := $(call objects,$(wildcard core/common/*.c))
PRIVATE_OBJECTS := $(filter-out $(COMMON_OBJECTS),$(CORE_OBJECTS))
$(CORE_OBJECTS): INCLUDES += $(COMMON_INCLUDES)
$(BUILD)/obj/tools/%.o: INCLUDES += $(COMMON_INCLUDES)
$(PRIVATE_OBJECTS) $(TRIAL_OBJECTS): INCLUDES += $(HOST_INCLUDES) -Icore

# A call passes through a dozen small files, so inlining across them takes much of its cost away.
# Other compilers need a linker plugin for that, which may not be installed.
CORE_LTO := $(if $(findstring Free Software,$(shell $(CC) --version 2>/dev/null)),-flto=auto)
$(PRIVATE_OBJECTS): EXTRA_CFLAGS += $(CORE_LTO)

# nodelete: thread destructors and fork handlers point into the library for the life of the process.
$(LIBTENON_FILE): $(CORE_OBJECTS)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) $(CORE_LTO) -shared $(NO_UNDEFINED) -Wl,-soname,$(SONAME) -Wl,-z,nodelete \
	  -Wl,-Bsymbolic-functions -o $@ $^ -ldl -lm

$(LIBTENON): $(LIBTENON_FILE)
	$(Q)ln -sf $(<F) $(@D)/$(SONAME) && ln -sf $(SONAME) $@

# The helper has its own copy of the core, whose loader is hidden in the library.
$(TRIAL): $(TRIAL_OBJECTS) $(CORE_OBJECTS)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) $(CORE_LTO) -o $@ $^ -ldl -lm
