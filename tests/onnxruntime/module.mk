ORT_CHECKS := check-onnxruntime-provider check-onnxruntime-nodes check-onnxruntime-models
PEER_CHECKS += check-onnxruntime
.PHONY: check-onnxruntime $(ORT_CHECKS)

# The test links it, with the library from ONNX Runtime's wheel.
ORT_EXAMPLE := $(call objects,examples/host/run_onnx.c)
$(ORT_EXAMPLE): INCLUDES += -isystem $(ORT_INCLUDE)
$(ORT_EXAMPLE): $(ORT_HEADER)

ORT_TESTS_provider := test_claims test_failures test_fusion test_ops test_setup
ORT_TESTS_nodes := test_nodes
ORT_TESTS_models := test_models

check-onnxruntime: $(ORT_CHECKS)
check-onnxruntime-provider: $(ORT_PROVIDER) $(ORT_EXAMPLE)
$(ORT_CHECKS): check-onnxruntime-%: python-peers $(ORT_HEADER)
	$(Q)$(PACKAGE_ENV) TENON_ONNXRUNTIME_INCLUDE='$(abspath $(ORT_INCLUDE))' OMP_NUM_THREADS=1 \
	  SAMPLE=$(SAMPLE) SEED=$(SEED) $(PEERS)/bin/python $(PYTEST) -rsP \
	  $(ORT_TESTS_$*:%=tests/onnxruntime/%.py)
