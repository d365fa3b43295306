/* Runs an ONNX model on a Tenon device, with no Python. Its one input is float32; here it is all
 * ones, with 1 for each extent that the model leaves open.
 *
 *   cc run_onnx.c -I ONNXRUNTIME/include -L ONNXRUNTIME/lib -lonnxruntime -o run_onnx
 *   ./run_onnx libtenon_onnxruntime.so opencl model.onnx */
#include <onnxruntime_c_api.h>
#include <stdio.h>

enum { MOST_AXES = 9, MOST_SHOWN = 8 };

static const OrtApi *ort;

static void check(OrtStatus *status) {
  if (status) {
    fprintf(stderr, "run_onnx: %s\n", ort->GetErrorMessage(status));
    exit(1);
  }
}

static void use_tenon(OrtEnv *env, OrtSessionOptions *options, const char *library,
                      const char *device) {
  check(ort->RegisterExecutionProviderLibrary(env, "tenon", library));
  const OrtEpDevice *const *providers;
  size_t count;
  check(ort->GetEpDevices(env, &providers, &count));
  for (size_t i = 0; i < count; i++) {
    if (strcmp(ort->EpDevice_EpName(providers[i]), "TenonExecutionProvider") == 0) {
      check(ort->SessionOptionsAppendExecutionProvider_V2(options, env, &providers[i], 1,
                                                          (const char *[]){"device"}, &device, 1));
      return;
    }
  }
  check(ort->CreateStatus(ORT_FAIL, "that library is not Tenon's provider"));
}

static float *floats_of(OrtValue *tensor, size_t *out_count) {
  ONNXTensorElementDataType type;
  const int64_t *shape;
  void *data;
  check(ort->GetTensorElementTypeAndShapeDataReference(tensor, &type, &shape, out_count));
  if (type != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) {
    check(ort->CreateStatus(ORT_FAIL, "the model's first output must be float32"));
  }
  check(ort->GetTensorSizeInBytes(tensor, out_count));
  *out_count /= sizeof(float);
  check(ort->GetTensorMutableData(tensor, &data));
  return data;
}

static OrtValue *ones_for(OrtSession *session, OrtAllocator *allocator) {
  OrtTypeInfo *type;
  const OrtTensorTypeAndShapeInfo *layout;
  int64_t shape[MOST_AXES];
  size_t rank;
  check(ort->SessionGetInputTypeInfo(session, 0, &type));
  check(ort->CastTypeInfoToTensorInfo(type, &layout));
  if (!layout || (check(ort->GetDimensionsCount(layout, &rank)), rank > MOST_AXES)) {
    check(ort->CreateStatus(ORT_FAIL, "the model's input must be a tensor of at most 9 axes"));
    return NULL;
  }
  check(ort->GetDimensions(layout, shape, rank));
  ort->ReleaseTypeInfo(type);
  for (size_t axis = 0; axis < rank; axis++) {
    shape[axis] = shape[axis] < 0 ? 1 : shape[axis];
  }
  OrtValue *input;
  check(ort->CreateTensorAsOrtValue(allocator, shape, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                    &input));
  size_t count;
  float *elements = floats_of(input, &count);
  for (size_t i = 0; i < count; i++) {
    elements[i] = 1;
  }
  return input;
}

int main(int argc, char **argv) {
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  if (argc != 4 || !ort) {
    fputs("usage: run_onnx PROVIDER_LIBRARY DEVICE MODEL\n", stderr);
    return 2;
  }
  OrtEnv *env;
  OrtSessionOptions *options;
  OrtSession *session;
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "run_onnx", &env));
  check(ort->CreateSessionOptions(&options));
  use_tenon(env, options, argv[1], argv[2]);
  check(ort->CreateSession(env, argv[3], options, &session));

  OrtAllocator *allocator;
  char *input_name;
  char *output_name;
  check(ort->GetAllocatorWithDefaultOptions(&allocator));
  check(ort->SessionGetInputName(session, 0, allocator, &input_name));
  check(ort->SessionGetOutputName(session, 0, allocator, &output_name));
  OrtValue *input = ones_for(session, allocator);
  OrtValue *output = NULL;
  check(ort->Run(session, NULL, (const char *[]){input_name}, (const OrtValue *[]){input}, 1,
                 (const char *[]){output_name}, 1, &output));

  size_t count;
  const float *results = floats_of(output, &count);
  printf("%s:", output_name);
  for (size_t i = 0; i < count && i < MOST_SHOWN; i++) {
    printf(" %g", results[i]);
  }
  puts(count > MOST_SHOWN ? " ..." : "");

  allocator->Free(allocator, input_name);
  allocator->Free(allocator, output_name);
  ort->ReleaseValue(input);
  ort->ReleaseValue(output);
  ort->ReleaseSession(session);
  ort->ReleaseSessionOptions(options);
  ort->ReleaseEnv(env);
  return 0;
}
