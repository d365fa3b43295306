.PHONY: check-docs
check-docs: $(PRODUCTS) $(VENV_READY)
	$(Q)$(TEST_ENV) PATH="$(abspath $(VENV))/bin:$$PATH" $(VENV)/bin/python $(PYTEST) tests/docs

CI_CHECKS += check-docs
