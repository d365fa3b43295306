CHECKS += check-python
PEER_CHECKS += check-python-torch
.PHONY: check-python check-python-torch

check-python: python-tests
	$(Q)$(PACKAGE_ENV) $(VENV)/bin/python $(PYTEST) tests/python --ignore tests/python/test_torch.py

check-python-torch: python-peers
	$(Q)$(PACKAGE_ENV) OMP_NUM_THREADS=1 $(PEERS)/bin/python $(PYTEST) tests/python/test_torch.py
