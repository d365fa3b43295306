# Rules and variables for the module.mk files. A module appends to:
#
#   PRODUCTS        what `make` builds
#   CHECKS          the check-NAME targets of `make test`
#   NATIVE_CHECKS   those that also run under AddressSanitizer and UndefinedBehaviorSanitizer
#   THREAD_CHECKS   those that also run under ThreadSanitizer, where Criterion cannot
#   PEER_CHECKS     the targets of `make test-peers`
#   CI_CHECKS       slower targets that only `make test-deep` runs
#   SLOW_CHECKS     those of which CI runs only a sample
#   NEEDS_group     PACKAGE:PROBE entries for mk/scripts/needs.sh; groups: build, demo, test, ci,
#                   bench
#
# and sets INCLUDES and EXTRA_CFLAGS on its own objects, which is what keeps dependencies one-way.

ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS))$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc 2>/dev/null || echo 1)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:

VERSION := $(shell sed -n 's/^.define TENON_VERSION "\(.*\)"/\1/p' core/include/tenon/tenon.h)
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

TENON := $(BUILD)/bin/tenon
LIBTENON := $(BUILD)/lib/libtenon.so
PLUGIN_DIR := $(BUILD)/lib/tenon/plugins
TEST_DIR := $(BUILD)/tests
TEST_PLUGIN_DIR := $(TEST_DIR)/plugins

ABI_INCLUDES := -Iabi
HOST_INCLUDES := -Iabi -Icore/include

WARNINGS := -Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wno-missing-field-initializers \
  $(if $(WERROR),-Werror)
COMMON_FLAGS := -D_GNU_SOURCE -fPIC -fvisibility=hidden -pthread -ffp-contract=off $(WARNINGS)
BASE_CFLAGS := -std=c11 $(COMMON_FLAGS) -Wstrict-prototypes -Wmissing-prototypes
BASE_CXXFLAGS := -std=c++17 $(COMMON_FLAGS)
# A sanitizer's runtime lives in the program, so a sanitized library has to leave symbols undefined.
NO_UNDEFINED := $(if $(findstring -fsanitize,$(CFLAGS)),,-Wl,--no-undefined)

# Seeds the tests that are random, and the samples that CI takes.
SEED ?= 1
# $(call sample,N,WORDS): all the words, or with SAMPLE=1 every Nth, from the one that SEED picks.
sample = $(if $(SAMPLE),$(shell echo $(2) | xargs -n 1 | awk '(NR + $(SEED)) % $(1) == 0'),$(2))

# `make V=1` shows the commands.
Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-5s %s\n' $(1) $(patsubst $(BUILD)/%,%,$(2)))

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

NEEDS_build := gcc:command=$(firstword $(CC)) libc6-dev:header=stdio.h
NEEDS_test := libcriterion-dev:header=criterion/criterion.h g++:command=$(firstword $(CXX)) \
  binutils:command=readelf python3-venv:python=ensurepip
PYTHON ?= python3
needs = CC='$(CC) $(CPPFLAGS)' PYTHON='$(PYTHON)' mk/scripts/needs.sh $(1) \
  $(sort $(foreach group,$(2),$(NEEDS_$(group))))
install_needs = $(call needs,install,$(1))

# Holds the compilers and flags, and changes only when they do, so that objects follow them.
FLAGS_FILE := $(BUILD)/flags
FLAGS_TEXT = $(CC) $(CXX) $(CPPFLAGS) $(CFLAGS) $(CXXFLAGS) $(LDFLAGS) $(WERROR) $(WITHOUT)
.PHONY: FORCE
$(FLAGS_FILE): FORCE
	@mkdir -p $(@D)
	@echo '$(subst ','\'',$(FLAGS_TEXT))' > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else $(call needs,check,build) && mv $@.new $@; fi

COMPILE_C = $(CC) $(BASE_CFLAGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) $(EXTRA_CFLAGS) -MMD -MP -c
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed

$(BUILD)/obj/%.o: %.c $(FLAGS_FILE)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE_C) -o $@ $<

$(BUILD)/obj/%.o: %.cpp $(FLAGS_FILE)
	$(call say,CXX,$<)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(BASE_CXXFLAGS) $(INCLUDES) $(CPPFLAGS) $(CXXFLAGS) $(EXTRA_CFLAGS) -MMD -MP -c -o $@ $<

# $(call tables,OBJECT,MACRO,SOURCES): gives the object EACH_TABLE(X), which is X(NAME) for each
# source NAME.c with a line that starts with the macro. Their folder changes when one is removed.
define tables
$(1): $(3) $(sort $(dir $(3)))
$(1): EXTRA_CFLAGS += '-DEACH_TABLE(X)=$(patsubst %.c,X(%),$(notdir $(shell grep -lw '^$(2)' $(3))))'
endef

# $(call shared_object,PATH,OBJECTS,LIBRARIES): a library whose objects see only the ABI.
define shared_object
$(2): INCLUDES += $(ABI_INCLUDES)
$(1): $(2)
	$$(call say,LINK,$$@)
	@mkdir -p $$(@D)
	$$(Q)$$(LINK) -shared $$(NO_UNDEFINED) -Wl,--exclude-libs,ALL -o $$@ $(2) $(3)
endef

# $(call plugin,NAME,OBJECTS,LIBRARIES): a bundled plugin. `make WITHOUT="opencl foreign"` leaves
# some out, and a module adds its NEEDS only if $(call wanted,NAME).
wanted = $(filter-out $(WITHOUT),$(1))
define plugin
$(call shared_object,$(PLUGIN_DIR)/libtenon_$(1).so,$(2),$(3))
PRODUCTS += $(if $(call wanted,$(1)),$(PLUGIN_DIR)/libtenon_$(1).so)
endef

# $(call host_program,PATH,OBJECTS,LIBRARIES): a program, one folder below $(BUILD), that links the
# core.
define host_program
$(2): INCLUDES += $(HOST_INCLUDES)
$(1): $(2) $(LIBTENON)
	$$(call say,LINK,$$@)
	@mkdir -p $$(@D)
	$$(Q)$$(LINK) -o $$@ $(2) -L$(BUILD)/lib -ltenon -Wl,-rpath,'$$$$ORIGIN/../lib' $(3) -lm
endef

# $(call test_program,NAME,OBJECTS,LIBRARIES): the Criterion program $(TEST_DIR)/NAME.
test_program = $(call host_program,$(TEST_DIR)/$(1),$(2),$(3) -lcriterion)
$(BUILD)/obj/tests/%.o: INCLUDES += -I. -Itools

# Prefixes every test command. Tests find the build through TENON_TEST_BUILD, start in the root of
# the checkout, and see neither the user's settings nor the user's cache.
TEST_ENV = env $(patsubst %,-u %,$(filter TENON_%,$(.VARIABLES))) \
  TENON_TEST_BUILD='$(abspath $(BUILD))' XDG_CACHE_HOME='$(abspath $(BUILD))/cache' \
  PYTHONDONTWRITEBYTECODE=1
# Prefixes a test that takes many gigabytes, so that no two of those run at once.
ALONE = flock $(BUILD)/large.lock
PYTEST = -m pytest -q -rs -p no:cacheprovider

# Python for the tests and the linters, and another with PyTorch and PaddlePaddle.
VENV ?= $(BUILD)/venv
PEERS ?= $(BUILD)/peers
VENV_READY := $(VENV)/.ready
PEERS_READY := $(PEERS)/.ready

$(VENV_READY): tests/requirements.txt
	@mk/scripts/python-env.sh tests $(VENV) $(PYTHON)

$(PEERS_READY): tests/requirements-peers.txt
	@mk/scripts/python-env.sh peers $(PEERS) $(PYTHON)
