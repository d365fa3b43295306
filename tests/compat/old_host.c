/* A program for release 1.0, which fills a table on one stream and updates a row on another. */
#include <stdio.h>

#include <tenon/tenon.h>

int main(void) {
  tenon_runtime *runtime = NULL;
  tenon_options options = {sizeof options};
  tenon_tensor *table = NULL, *rate = NULL;
  tenon_selected_rows *grad = NULL;
  float got[4];
  if (tenon_runtime_create(NULL, &runtime) || tenon_device_get(runtime, NULL, &options.device) ||
      tenon_stream_create(options.device, NULL, &options.stream) ||
      tenon_full(runtime, 2, (int64_t[]){2, 2}, tenon_scalar_int(7), TENON_FLOAT32, &table, NULL) ||
      tenon_full_sr(runtime, 2, (int64_t[]){1, 2}, tenon_scalar_int(1), TENON_FLOAT32, &grad,
                    NULL) ||
      tenon_selected_rows_set_rows(grad, (tenon_ints){(int64_t[]){1}, 1}) ||
      tenon_selected_rows_set_height(grad, 2) ||
      tenon_tensor_from_host(runtime, TENON_FLOAT32, 0, NULL, &(float){0.5F}, &rate) ||
      tenon_sgd_dense_param_sparse_grad(runtime, table, rate, grad, &table, &options) ||
      tenon_tensor_read(table, got, sizeof got)) {
    fprintf(stderr, "%s\n", tenon_last_error());
    return 1;
  }
  printf("%s with ABI 1.%d on %s: %g %g %g %g\n", tenon_version(),
         tenon_device_backend(options.device)->abi_minor, tenon_device_name(options.device), got[0],
         got[1], got[2], got[3]);
  return 0;
}
