SONAME := libtenon.so.$(firstword $(subst ., ,$(VERSION)))
LIBTENON_FILE := $(BUILD)/lib/libtenon.so.$(VERSION)
TRIAL := $(BUILD)/lib/tenon/tenon-trial
PRODUCTS += $(LIBTENON) $(TRIAL)

CORE_OBJECTS := $(call objects,$(wildcard core/*.c core/ops/*.c))
TRIAL_OBJECTS := $(call objects,core/trial/main.c)
$(CORE_OBJECTS) $(TRIAL_OBJECTS): INCLUDES += $(HOST_INCLUDES) -Icore

# nodelete: thread destructors and fork handlers point into the library for the life of the process.
$(LIBTENON_FILE): $(CORE_OBJECTS)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) -shared $(NO_UNDEFINED) -Wl,-soname,$(SONAME) -Wl,-z,nodelete \
	  -Wl,-Bsymbolic-functions -o $@ $^ -ldl -lm

$(LIBTENON): $(LIBTENON_FILE)
	$(Q)ln -sf $(<F) $(@D)/$(SONAME) && ln -sf $(SONAME) $@

# The helper has its own copy of the core, whose loader is hidden in the library.
$(TRIAL): $(TRIAL_OBJECTS) $(CORE_OBJECTS)
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ -ldl -lm
