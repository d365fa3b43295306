# `make help` lists the targets. Each folder's module.mk says what it builds and tests, using the
# rules of mk/rules.mk.

BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)

.DEFAULT_GOAL := all
include mk/rules.mk
include core/module.mk
include $(wildcard examples/module.mk python/module.mk plugins/*/module.mk adapters/*/module.mk tools/*/module.mk)
include $(wildcard tests/*/module.mk)
include $(filter-out mk/rules.mk,$(wildcard mk/*.mk))

.PHONY: all demo test test-peers check check-peers clean help

all: $(PRODUCTS) ## build the library, the plugins and the command; installs nothing

demo: ## install what is missing, build, and run ops on files
	@$(call install_needs,build demo)
	@$(MAKE) all
	@examples/demo.sh $(BUILD)

test: ## install what is missing, build, and run the tests
	@$(call install_needs,build demo test)
	@$(MAKE) check

test-peers: ## install PyTorch and PaddlePaddle, and check Tenon against them
	@$(call install_needs,build demo test)
	@$(MAKE) check-peers

check: $(CHECKS) ## run the tests; `make check-NAME` runs one group

check-peers: $(PEER_CHECKS)

clean: ## remove the build folder
	rm -rf $(BUILD)

help:
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 18

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
