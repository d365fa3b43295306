CHECKS += check-install
SLOW_CHECKS += check-install-routes
PEER_CHECKS += check-install-adapters
NEEDS_test += cmake:command=cmake pkgconf:command=pkg-config
NEEDS_ci += git:command=git
.PHONY: check-install check-install-routes check-install-adapters

# A tree as a package builder stages it. The test moves a copy of it, and uninstalls from another.
INSTALL_STAGE = $(abspath $(BUILD))/tests/stage

check-install: all $(VENV_READY)
	$(Q)rm -rf '$(INSTALL_STAGE)'
	$(Q)$(MAKE) -s $(addprefix -o ,$(PRODUCTS)) install DESTDIR='$(INSTALL_STAGE)' PREFIX="/opt/it's here"
	$(Q)$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/install/test_tree.py

check-install-routes: $(VENV_READY)
	$(Q)$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/install/test_routes.py

# Without a sample, the adapters too are built afresh from the installed files.
check-install-adapters: $(VENV_READY) $(PEERS_READY) $(ORT_HEADER)
	$(Q)rm -rf $(BUILD)/fresh-cache
	$(Q)$(TEST_ENV) $(if $(SAMPLE),,XDG_CACHE_HOME='$(abspath $(BUILD))/fresh-cache') \
	  HF_HOME="$${HF_HOME:-$(abspath $(BUILD))/cache/huggingface}" PEERS='$(abspath $(PEERS))' \
	  ROUTES='$(call sample,2,wheel git)' TENON_ONNXRUNTIME_INCLUDE='$(abspath $(ORT_INCLUDE))' \
	  $(VENV)/bin/python $(PYTEST) tests/install/test_adapters.py
