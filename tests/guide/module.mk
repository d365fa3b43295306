CHECKS += check-guide
.PHONY: check-guide

CXX_PLUGIN := $(TEST_DIR)/guide/libtenon_cxx.so
CXX_PLUGIN_OBJECT := $(call objects,tests/guide/cxx_plugin.cpp)
$(CXX_PLUGIN_OBJECT): INCLUDES += $(ABI_INCLUDES)
$(CXX_PLUGIN_OBJECT): EXTRA_CFLAGS += -pedantic

# The standard library's templates ignore -fvisibility, so a version script hides them.
$(CXX_PLUGIN): $(CXX_PLUGIN_OBJECT) tests/guide/exports.map
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(CXXFLAGS) $(LDFLAGS) -shared $(NO_UNDEFINED) \
	  -Wl,--version-script=tests/guide/exports.map -o $@ $<

check-guide: $(COMMAND_AND_PLUGINS) $(CXX_PLUGIN) $(STARTER) $(VENV_READY)
	$(Q)$(TEST_ENV) CC='$(CC)' PYTHONPATH=tests/cli $(VENV)/bin/python $(PYTEST) tests/guide
