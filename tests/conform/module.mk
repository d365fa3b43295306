KIT_TESTS := tests/conform
KIT_PYTEST = $(TEST_ENV) $(VENV)/bin/python $(PYTEST)
KIT_CASE_OBJECTS := $(call objects,$(wildcard tools/conform/cases/*.c tools/conform/ops/*.c))

PLANTED_TABLES := $(wildcard $(KIT_TESTS)/planted/*.tsv)
PLANTED := $(patsubst %,$(TEST_DIR)/planted/%.so,$(shell grep -hv '^[^a-z]' $(PLANTED_TABLES) | cut -f1))
PLANTED_OBJECTS := $(call objects,$(filter-out %/variant.c,$(wildcard $(KIT_TESTS)/planted/*.c)))
$(PLANTED_OBJECTS): INCLUDES += $(ABI_INCLUDES)
planted_column = $(shell grep -h '^$*[[:space:]]' $(PLANTED_TABLES) | cut -f$(1))

$(PLANTED): $(TEST_DIR)/planted/%.so: $(KIT_TESTS)/planted/variant.c $(PLANTED_OBJECTS) $(PLANTED_TABLES)
	@mkdir -p $(@D)
	$(Q)$(LINK) $(BASE_CFLAGS) $(ABI_INCLUDES) -shared -DVARIANT='"$*"' -DVARIANT_$(subst -,_,$*) \
	  -DOP='"$(call planted_column,2)"' -DDTYPE='"$(call planted_column,3)"' \
	  -o $@ $< $(PLANTED_OBJECTS) -lm

$(eval $(call test_program,conformance,$(call objects,$(KIT_TESTS)/cases_test.c) $(KIT_CASE_OBJECTS)))
$(eval $(call host_program,$(TEST_DIR)/export-cases,$(call objects,$(KIT_TESTS)/export_cases.c) $(KIT_CASE_OBJECTS)))

CHECKS += check-conformance-cases check-conformance-brief check-conformance
NATIVE_CHECKS += check-conformance-cases check-conformance-brief
THREAD_CHECKS += check-conformance-brief
SLOW_CHECKS += check-conformance-backends check-conformance-planted check-conformance-page \
  check-conformance-huge
PEER_CHECKS += check-conformance-peers
NEEDS_ci += chromium:command=chromium
.PHONY: $(addprefix check-conformance,-cases -brief -backends -planted -page -huge -peers) check-conformance

check-conformance-cases: $(TEST_DIR)/conformance
	$(TEST_ENV) $<

# Few enough cases to run under the sanitizers. An impossible allocation must give NULL there too.
KIT_BRIEF = $(TEST_ENV) TENON_NUM_THREADS=3 $(1) $(TENON) conform --quick --timeout 120 \
  --save $(BUILD)/conform-failures
check-conformance-brief: export ASAN_OPTIONS := $(ASAN_OPTIONS):allocator_may_return_null=1
check-conformance-brief: export TSAN_OPTIONS := $(TSAN_OPTIONS):allocator_may_return_null=1
check-conformance-brief: $(TENON) $(TRIAL) $(STARTER) $(PLUGIN_DIR)/libtenon_cpu.so \
  $(PLUGIN_DIR)/libtenon_xpu_stub.so
	$(KIT_BRIEF) cpu --check all --dtype float16 --op stack,cummax,cummax_grad,merge_selected_rows
	$(call KIT_BRIEF,XPU_STUB_BATCH=1) xpu_stub --check all --dtype int16 --op stack_grad,full
	$(KIT_BRIEF) $(STARTER) --dtype float32 --op add,sum,matmul,put_along_axis,softmax,layer_norm,topk
	$(call KIT_BRIEF,TENON_DERIVE=always) cpu --dtype float16 --op stack,cummax,gelu,attention,conv2d

check-conformance: all $(PLANTED) $(VENV_READY)
	$(KIT_PYTEST) $(addprefix $(KIT_TESTS)/test_,command.py reports.py)

# Each planted fault, under the default run of its op or check.
check-conformance-planted: all $(PLANTED) $(VENV_READY)
	$(KIT_PYTEST) $(KIT_TESTS)/test_faults.py

check-conformance-backends: all $(TEST_PLUGIN_DIR)/cpu_wide.so $(STARTER) $(VENV_READY)
	SAMPLE=$(SAMPLE) $(KIT_PYTEST) $(KIT_TESTS)/test_backends.py

# Takes over 8 GiB. The kit runs this case of its own only with --thorough.
check-conformance-huge: $(TENON) $(PLUGIN_DIR)/libtenon_cpu.so
	$(ALONE) $(TEST_ENV) $(TENON) conform cpu --timeout 600 \
	  --case 'softmax float32 shape=4,1024 data=ones tiles=262145 out.values=0.0009765625'

check-conformance-page: all $(PLANTED) $(VENV_READY)
	$(KIT_PYTEST) $(KIT_TESTS)/test_page.py

check-conformance-peers: $(TEST_DIR)/export-cases $(PEERS_READY)
	$(TEST_ENV) OMP_NUM_THREADS=1 $(PEERS)/bin/python $(PYTEST) $(KIT_TESTS)/test_peers.py
