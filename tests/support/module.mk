CHECKS += check-support
NATIVE_CHECKS += check-support
.PHONY: check-support

SUPPORT_OBJECTS := $(call objects,$(wildcard tools/support/*.c)) $(COMMON_OBJECTS)
$(eval $(call test_program,support,$(call objects,$(wildcard tests/support/*.c)),$(SUPPORT_OBJECTS)))
$(TEST_DIR)/support: $(SUPPORT_OBJECTS)
$(call objects,tests/support/cache_test.c): INCLUDES += $(COMMON_INCLUDES)

check-support: $(TEST_DIR)/support
	$(Q)$(TEST_ENV) $< --timeout 60
