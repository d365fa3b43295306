PADDLE_BACKENDS := starter cpu $(call wanted,opencl)
PADDLE_CHECKS := $(PADDLE_BACKENDS:%=check-paddle-%)
PEER_CHECKS += check-paddle
NEEDS_ci += valgrind:command=valgrind
.PHONY: check-paddle check-paddle-adapter $(PADDLE_CHECKS)
check-paddle: check-paddle-adapter $(PADDLE_CHECKS)

# The package builds the adapter itself, and hides its warnings. The linter takes its flags from here.
lint: $(PEERS_READY)
PADDLE_INCLUDE = $(firstword $(wildcard $(PEERS)/lib/*/*/paddle/include))
check-paddle-adapter: $(PEERS_READY)
	$(Q)$(CXX) $(BASE_CXXFLAGS) $(HOST_INCLUDES) -Iadapters -DPADDLE_WITH_CUSTOM_DEVICE \
	  -isystem $(PADDLE_INCLUDE) -fsyntax-only adapters/paddle/adapter.cpp
	$(Q)$(CC) $(BASE_CFLAGS) $(HOST_INCLUDES) -Iadapters -fsyntax-only adapters/paddle_preload/preload.c

# A sample is every test on the starter, and one in seven on the others. The CPU backend adds
# nothing to the tests of whole processes.
$(PADDLE_CHECKS): check-paddle-%: python-peers $(STARTER)
	$(Q)$(PACKAGE_ENV) TENON_BACKEND=$* TENON_PLUGIN_PATH='$(abspath $(STARTER))' OMP_NUM_THREADS=1 \
	  SAMPLE=$(SAMPLE) SEED=$(SEED) EVERY=$(if $(SAMPLE),$(if $(filter starter,$*),,7)) \
	  $(PEERS)/bin/python $(PYTEST) tests/paddle \
	  $(if $(filter cpu,$*),--ignore tests/paddle/test_process.py)
