CHECKS += check-examples
PEER_CHECKS += check-examples-torch check-examples-model
.PHONY: check-examples check-examples-torch check-examples-model

check-examples: python-tests $(EXAMPLE_HOST)
	$(Q)$(PACKAGE_ENV) $(VENV)/bin/python $(PYTEST) tests/examples/test_examples.py

check-examples-torch: python-peers
	$(Q)$(PACKAGE_ENV) OMP_NUM_THREADS=1 $(PEERS)/bin/python $(PYTEST) tests/examples/test_against_torch.py

check-examples-model: python-peers
	$(Q)$(PACKAGE_ENV) $(PEERS)/bin/python $(PYTEST) tests/examples/test_embed.py
