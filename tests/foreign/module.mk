FOREIGN_TEST_LIBRARY := $(TEST_DIR)/foreign/libforeign.so
$(eval $(call shared_object,$(FOREIGN_TEST_LIBRARY),$(call objects,tests/foreign/library.c)))

FOREIGN_PARSER := $(call objects,$(addprefix plugins/foreign/,manifest reader op kernel signature expression))
FOREIGN_TEST_LINK := $(FOREIGN_PARSER) -Wl,--wrap=calloc -ljansson
$(eval $(call test_program,manifest,$(call objects,tests/foreign/test_memory.c),$(FOREIGN_TEST_LINK)))
$(TEST_DIR)/manifest: $(FOREIGN_PARSER)

ifneq ($(call wanted,foreign),)
NEEDS_test += libopenblas0-pthread:library=libopenblas.so.0
CHECKS += check-foreign check-foreign-python
NATIVE_CHECKS += check-foreign
endif
.PHONY: check-foreign check-foreign-python

check-foreign: all $(FOREIGN_TEST_LIBRARY) $(TEST_DIR)/manifest $(VENV_READY)
	$(Q)$(TEST_ENV) $(TEST_DIR)/manifest
	$(Q)$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/foreign --ignore tests/foreign/test_from_python.py

check-foreign-python: python-tests $(FOREIGN_TEST_LIBRARY)
	$(Q)$(PACKAGE_ENV) $(VENV)/bin/python $(PYTEST) tests/foreign/test_from_python.py
