$(eval $(call shared_object,$(TEST_PLUGIN_DIR)/bench_idle.so,$(call objects,tests/bench/idle.c)))

.PHONY: check-bench
CHECKS += check-bench
check-bench: all $(TEST_PLUGIN_DIR)/bench_idle.so $(VENV_READY)
	$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/bench/test_bench.py
