SONAME := libtenon.so.$(firstword $(subst ., ,$(VERSION)))
LIBTENON_FILE := $(BUILD)/lib/libtenon.so.$(VERSION)
TRIAL := $(BUILD)/lib/tenon/tenon-trial
PRODUCTS += $(LIBTENON) $(TRIAL)

# In order: each room sees only those before it, which `make lint` checks.
CORE_ROOMS := base loader device tensor dispatch ops
CORE_OBJECTS := $(call objects,$(wildcard $(CORE_ROOMS:%=core/%/*.c)))
TRIAL_OBJECTS := $(call objects,core/trial_main.c)
$(CORE_OBJECTS) $(TRIAL_OBJECTS): INCLUDES += $(HOST_INCLUDES) -Icore

# A call passes through a dozen small files, so inlining across them takes much of its cost away.
# Other compilers need a linker plugin for that, which may not be installed.
CORE_LTO := $(if $(findstring Free Software,$(shell $(CC) --version 2>/dev/null)),-flto=auto)
$(CORE_OBJECTS): EXTRA_CFLAGS += $(CORE_LTO)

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
