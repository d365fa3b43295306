# The execution provider. `make` leaves it out, since it needs ONNX Runtime's headers.

ORT_PROVIDER := $(BUILD)/lib/libtenon_onnxruntime.so
ORT_OBJECTS := $(call objects,$(wildcard adapters/onnxruntime/*.c))
# A link to the folder of onnxruntime_c_api.h.
ORT_INCLUDE := $(BUILD)/onnxruntime/include
ORT_HEADER := $(ORT_INCLUDE)/onnxruntime_c_api.h

$(ORT_HEADER):
	@mk/scripts/onnxruntime-headers.sh $(ORT_INCLUDE)

$(eval $(call shared_object,$(ORT_PROVIDER),$(ORT_OBJECTS), \
  -L$(BUILD)/lib -ltenon -Xlinker -rpath='$$$$ORIGIN' -lm))
$(ORT_PROVIDER): $(LIBTENON)
$(ORT_OBJECTS): INCLUDES += $(HOST_INCLUDES) -isystem $(ORT_INCLUDE)
$(ORT_OBJECTS): $(ORT_HEADER)

.PHONY: onnxruntime
onnxruntime: all $(ORT_PROVIDER) ## build the ONNX Runtime provider; `make install` then includes it

lint: $(ORT_HEADER)
install: $(wildcard $(ORT_PROVIDER))
