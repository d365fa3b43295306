TORCH_CHECKS := check-torch-shim check-torch-device check-torch-models check-torch-opinfo
PEER_CHECKS += check-torch
.PHONY: check-torch $(TORCH_CHECKS)
check-torch: $(TORCH_CHECKS)

# The package builds the shim itself, and hides its warnings. The linter takes its flags from here.
lint: $(PEERS_READY)
TORCH_INCLUDE = $(dir $(firstword $(wildcard $(PEERS)/include/ATen $(PEERS)/lib/*/*/torch/include/ATen)))
check-torch-shim: $(PEERS_READY)
	$(Q)$(CXX) $(COMMON_FLAGS) -std=c++20 $(HOST_INCLUDES) -Iadapters -isystem $(TORCH_INCLUDE) \
	  -fsyntax-only adapters/torch/shim.cpp
	$(Q)$(CC) $(BASE_CFLAGS) $(HOST_INCLUDES) -Iadapters -fsyntax-only adapters/common/blocks.c

# USE_HUB_KERNELS keeps transformers from downloading kernels for the CPU's side of a comparison.
TORCH_PYTHON = $(PACKAGE_ENV) SAMPLE=$(SAMPLE) OMP_NUM_THREADS=1 USE_HUB_KERNELS=0 \
  GLOO_SOCKET_IFNAME=lo $(PEERS)/bin/python

check-torch-device: python-peers
	$(Q)$(TORCH_PYTHON) $(PYTEST) tests/torch --ignore tests/torch/test_models.py

check-torch-models: python-peers
	$(Q)$(ALONE) $(TORCH_PYTHON) $(PYTEST) tests/torch/test_models.py

check-torch-opinfo: python-peers
	$(Q)$(TORCH_PYTHON) tests/torch/opinfo.py \
	  $(if $(SAMPLE),cpu --every 2 --seed $(SEED),$(if $(call wanted,opencl),opencl,cpu))
