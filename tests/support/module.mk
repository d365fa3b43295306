CHECKS += check-support
NATIVE_CHECKS += check-support
.PHONY: check-support

SUPPORT_OBJECTS := $(call objects,$(wildcard tools/support/*.c))
$(eval $(call test_program,support,$(call objects,$(wildcard tests/support/*.c)),$(SUPPORT_OBJECTS)))
$(TEST_DIR)/support: $(SUPPORT_OBJECTS)

check-support: $(TEST_DIR)/support
	$(Q)$(TEST_ENV) $< --timeout 60
