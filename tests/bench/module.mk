$(call objects,tests/bench/idle.c): INCLUDES += -Itools $(HOST_INCLUDES)
$(eval $(call shared_object,$(TEST_PLUGIN_DIR)/bench_idle.so,$(call objects,tests/bench/idle.c)))

.PHONY: check-bench
CHECKS += check-bench
check-bench: all $(TEST_PLUGIN_DIR)/bench_idle.so $(VENV_READY)
	$(TEST_ENV) $(VENV)/bin/python $(PYTEST) tests/bench/test_bench.py

# A short `make bench`, which fails if a peer's result differs or the report cannot be written.
.PHONY: check-bench-peers
PEER_CHECKS += check-bench-peers
check-bench-peers: bench-ready
	$(TEST_ENV) $(BENCH_COMPARE) --parts models products elementwise sweep standard extra python \
	  --only '^full_sr|@l2|1x16$$|/16x384x384|/64x1x1|/1024x384$$|/20x' --out $(TEST_DIR)/bench
	test -s $(TEST_DIR)/bench/performance.svg
