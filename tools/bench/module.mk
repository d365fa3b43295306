# `tenon bench` is linked into the command. The comparison with the peers loads the same workloads,
# timers and ceiling into Python, as a library.
BENCH_DIR := $(BUILD)/bench
BENCH_BRIDGE := $(BENCH_DIR)/bridge.so
BENCH_BRIDGE_OBJECTS := $(call objects,tools/bench/peers/bridge.c \
  $(filter-out tools/bench/bench.c,$(wildcard tools/bench/*.c)))
$(BENCH_BRIDGE_OBJECTS): INCLUDES += -Itools
$(eval $(call host_program,$(BENCH_BRIDGE),$(BENCH_BRIDGE_OBJECTS),-shared -ldl))

# The malloc settings keep the peers' memory warm, as the pool keeps Tenon's. The OpenMP ones make
# their idle threads leave the cores before the next contender's turn.
BENCH_COMPARE = env PYTHONPATH='$(abspath $(BUILD))/python' PYTHONDONTWRITEBYTECODE=1 \
  MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=17000000000 MALLOC_TOP_PAD_=1000000000 \
  KMP_BLOCKTIME=1 GOMP_SPINCOUNT=30000 TENON_ONNXRUNTIME_INCLUDE='$(abspath $(ORT_INCLUDE))' \
  $(PEERS)/bin/python tools/bench/peers/compare.py --build $(BUILD)

NEEDS_bench := libclblast1:library=libclblast.so.1

.PHONY: bench bench-ready bench-docs

bench-ready: python-peers $(BENCH_BRIDGE) $(ORT_HEADER)

bench: ## install PyTorch and PaddlePaddle, and time Tenon against them; writes build/bench
	@$(call install_needs,build demo test bench)
	@$(MAKE) bench-ready
	$(Q)$(BENCH_COMPARE) $(BENCH_OPTIONS)

bench-docs: bench ## the same, then put the figures and the chart in docs/
	cp $(BENCH_DIR)/performance.md $(BENCH_DIR)/performance.svg docs/
