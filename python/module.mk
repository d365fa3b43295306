# The importable package, without pip: `make python PYTHON=...`, then PYTHONPATH=$(BUILD)/python.
# python-tests and python-peers build it for the two environments of mk/rules.mk.

PACKAGE_DIR := $(BUILD)/python/tenon
PACKAGE_FILES := $(patsubst python/%,$(BUILD)/python/%, \
  $(wildcard python/tenon/*.py python/tenon/*/*.py python/tenon/*.pyi python/tenon/py.typed))
NEEDS_test += python3-dev:command=python3-config

$(PACKAGE_FILES): $(BUILD)/python/%: python/%
	@mkdir -p $(@D)
	$(Q)cp $< $@

# Where a wheel has an installed tree, this has links into the build.
$(PACKAGE_DIR)/_native/.ready: $(wildcard abi/tenon/*.h core/include/tenon/*.h)
	@mkdir -p $(@D)/include/tenon
	$(Q)cp $^ $(@D)/include/tenon
	$(Q)ln -sfn '$(CURDIR)/adapters' $(@D)/adapters
	$(Q)ln -sfn ../../../bin $(@D)/bin && ln -sfn ../../../lib $(@D)/lib && touch $@

PYTHON_FACTS := import sysconfig as s; print(s.get_path("include"), s.get_config_var("EXT_SUFFIX"), sep="\n")
# A dry run, which the linter reads, writes no file.
python_include = $(shell head -1 $($(1)_FACTS) 2>/dev/null || $(PYTHON) -c '$(PYTHON_FACTS)' | sed -n 1p)

# $(call python_package,TARGET,INTERPRETER,WHAT MAKES THE INTERPRETER). The interpreter may not
# exist until then, so its include folder and file suffix go through a file.
define python_package
$(1)_OBJECTS := $(patsubst python/src/%.c,$(BUILD)/obj/python/$(1)/%.o,$(wildcard python/src/*.c))
$(1)_FACTS := $(BUILD)/obj/python/$(1)/facts

$$($(1)_FACTS): FORCE $(3)
	@mkdir -p $$(@D)
	@$(2) -c '$(PYTHON_FACTS)' > $$@.new
	@test -f "$$$$(head -1 $$@.new)/Python.h" || \
	  { echo "$(2) has no Python.h; Debian's is in python3-dev." >&2; exit 1; }
	@if cmp -s $$@.new $$@; then rm $$@.new; else mv $$@.new $$@; fi

$$($(1)_OBJECTS): INCLUDES += $(HOST_INCLUDES) -isystem '$$(call python_include,$(1))'
$$($(1)_OBJECTS): $(BUILD)/obj/python/$(1)/%.o: python/src/%.c $$($(1)_FACTS) $(FLAGS_FILE)
	$$(call say,CC,$$<)
	$$(Q)$$(COMPILE_C) -o $$@ $$<

# Two interpreters of one version share the file, so it is replaced in one step.
$(BUILD)/python/.$(1): $$($(1)_OBJECTS) $(LIBTENON)
	$$(call say,LINK,python/tenon/_core)
	@mkdir -p $(PACKAGE_DIR)
	$$(Q)$$(LINK) -shared -o $$@.so $$($(1)_OBJECTS) -L$(BUILD)/lib -ltenon -lm \
	  -Wl,-rpath,'$$$$ORIGIN/_native/lib'
	$$(Q)mv $$@.so $(PACKAGE_DIR)/_core$$$$(tail -1 $$($(1)_FACTS)) && touch $$@

.PHONY: $(1)
$(1): all $(BUILD)/python/.$(1) $(PACKAGE_FILES) $(PACKAGE_DIR)/_native/.ready
endef

python: ## build the Python package into build/python, for PYTHON, without pip
$(eval $(call python_package,python,$(PYTHON),))
$(eval $(call python_package,python-tests,$(VENV)/bin/python,$(VENV_READY)))
$(eval $(call python_package,python-peers,$(PEERS)/bin/python,$(PEERS_READY)))

PACKAGE_ENV = $(TEST_ENV) PYTHONPATH='$(abspath $(BUILD))/python'

.PHONY: generate
generate: $(VENV_READY) ## write the headers, typed functions, stubs and docs again from the op schemas
	$(Q)CC='$(CC)' $(VENV)/bin/python mk/scripts/generate.py
	@$(MAKE) python-tests
	$(Q)$(PACKAGE_ENV) $(VENV)/bin/python -c \
	  'import tenon._schema as s; print(s.stub_file(), end="")' > $(BUILD)/ops.pyi
	$(Q)mv $(BUILD)/ops.pyi python/tenon/ops.pyi
