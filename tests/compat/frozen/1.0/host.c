/* A host written for release 1.0, built against its frozen headers. It runs the frozen template as
 * the backend "frozen": one op on the plugin, one by fallback, and one through the generic call. */
#include <stdio.h>

#include <tenon/tenon.h>

int main(int argc, char **argv) {
  float data[] = {3, 1, 4, 1, 5, 9};
  tenon_config *config = NULL;
  tenon_runtime *runtime = NULL;
  tenon_tensor *x = NULL, *same = NULL, *peak = NULL, *where = NULL;
  tenon_options options = {sizeof options, TENON_CALL_NO_FALLBACK, NULL, NULL};
  tenon_fallback fallback = {.struct_size = sizeof fallback};
  const tenon_op *flatten = NULL;
  tenon_value flat = {.kind = TENON_KIND_NONE};
  if (argc != 2 || tenon_config_create(&config) || tenon_config_add_plugin(config, argv[1]) ||
      tenon_config_set(config, "TENON_FALLBACK", "silent") ||
      tenon_runtime_create(config, &runtime) ||
      tenon_device_get(runtime, "frozen", &options.device) ||
      tenon_tensor_from_host(runtime, TENON_FLOAT32, 2, (int64_t[]){2, 3}, data, &x) ||
      tenon_flatten_grad(runtime, x, x, &same, &options) ||
      tenon_cummax(runtime, same, -1, TENON_INT32, &peak, &where, NULL) ||
      tenon_op_find(runtime, "flatten", &flatten) ||
      tenon_call(flatten, &(tenon_value){.kind = TENON_KIND_TENSOR, .as.tensor = peak}, 1, &flat, 1,
                 NULL) ||
      tenon_tensor_read(flat.as.tensor, data, sizeof data) ||
      !tenon_fallback_at(runtime, 0, &fallback)) {
    fprintf(stderr, "%s\n", tenon_last_error());
    return 1;
  }
  printf("%g %g %g %g %g %g on %s; %s fell back\n", data[0], data[1], data[2], data[3], data[4],
         data[5], tenon_device_name(tenon_tensor_device(flat.as.tensor)), fallback.op);
  return 0;
}
