CHECKS += check-install
SLOW_CHECKS += check-install-routes
NEEDS_test += cmake:command=cmake pkgconf:command=pkg-config
NEEDS_ci += git:command=git
.PHONY: check-install check-install-routes

# A tree as a package builder stages it. The test moves a copy of it, and uninstalls from another.
INSTALL_STAGE = $(abspath $(BUILD))/tests/stage

check-install: all $(VENV_READY)
	$(Q)rm -rf '$(INSTALL_STAGE)'
	$(Q)$(MAKE) -s $(addprefix -o ,$(PRODUCTS)) install DESTDIR='$(INSTALL_STAGE)' PREFIX="/opt/it's here"
	$(Q)$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/install/test_tree.py

check-install-routes: $(VENV_READY)
	$(Q)$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/install/test_routes.py
