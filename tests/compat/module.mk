NEEDS_ci += abigail-tools:command=abidiff

.PHONY: check-compat
check-compat: $(PRODUCTS) $(STARTER) $(VENV_READY)
	$(Q)$(TEST_ENV) CC='$(CC)' $(VENV)/bin/python $(PYTEST) tests/compat

CI_CHECKS += check-compat
