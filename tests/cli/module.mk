CHECKS += check-cli check-cli-plugins check-demo
NATIVE_CHECKS += check-cli
.PHONY: check-cli check-cli-plugins check-demo

COMMAND_AND_PLUGINS := $(TENON) $(BUILD)/lib/tenon/tenon-trial \
  $(patsubst %,$(PLUGIN_DIR)/libtenon_%.so,$(call wanted,cpu opencl xpu_stub custom_device))
# These start drivers or load plugins that crash, which the sanitizers would report.
CLI_PLUGIN_TESTS := $(addprefix tests/cli/,test_backends.py test_doctor.py test_new.py)

check-cli: $(COMMAND_AND_PLUGINS) $(VENV_READY)
	$(Q)$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/cli $(CLI_PLUGIN_TESTS:%=--ignore=%)

check-cli-plugins: $(COMMAND_AND_PLUGINS) $(VENV_READY)
	$(Q)$(TEST_ENV) CC='$(CC)' $(VENV)/bin/python $(PYTEST) $(CLI_PLUGIN_TESTS)

check-demo: $(COMMAND_AND_PLUGINS)
	$(Q)$(TEST_ENV) examples/demo.sh $(BUILD) > $(BUILD)/demo.log && tail -n 1 $(BUILD)/demo.log
