FOREIGN_TEST_LIBRARY := $(TEST_DIR)/foreign/libforeign.so
$(eval $(call shared_object,$(FOREIGN_TEST_LIBRARY),$(call objects,tests/foreign/library.c)))

ifneq ($(call wanted,foreign),)
NEEDS_test += libopenblas0-pthread:library=libopenblas.so.0
CHECKS += check-foreign check-foreign-python
NATIVE_CHECKS += check-foreign
endif
.PHONY: check-foreign check-foreign-python

check-foreign: all $(FOREIGN_TEST_LIBRARY) $(VENV_READY)
	$(Q)$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/foreign --ignore tests/foreign/test_from_python.py

check-foreign-python: python-tests $(FOREIGN_TEST_LIBRARY)
	$(Q)$(PACKAGE_ENV) $(VENV)/bin/python $(PYTEST) tests/foreign/test_from_python.py
