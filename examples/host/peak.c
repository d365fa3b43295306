/* A whole host: the running peak of some prices, on the device that TENON_BACKEND selects.
 *
 *   cc peak.c $(pkg-config --cflags --libs tenon) -o peak && ./peak */
#include <inttypes.h>
#include <stdio.h>
#include <tenon/tenon.h>

enum { DAYS = 6 };

int main(void) {
  const float prices[DAYS] = {3, 1, 4, 1, 5, 2};
  float peaks[DAYS];
  int64_t days[DAYS];
  tenon_runtime *runtime = NULL;
  tenon_tensor *x = NULL;
  tenon_tensor *out = NULL;
  tenon_tensor *indices = NULL;

  const int failed =
      tenon_runtime_create(NULL, &runtime) ||
      tenon_tensor_from_host(runtime, TENON_FLOAT32, 1, (int64_t[]){DAYS}, prices, &x) ||
      tenon_cummax(runtime, x, 0, TENON_INT64, &out, &indices, NULL) ||
      tenon_tensor_read(out, peaks, sizeof peaks) || tenon_tensor_read(indices, days, sizeof days);
  if (failed) {
    fprintf(stderr, "peak: %s\n", tenon_last_error());
  } else {
    printf("ran on %s\n", tenon_device_name(tenon_tensor_device(out)));
    for (int day = 0; day < DAYS; day++) {
      printf("day %d: price %g, peak %g on day %" PRId64 "\n", day, prices[day], peaks[day],
             days[day]);
    }
  }

  tenon_tensor_release(indices);
  tenon_tensor_release(out);
  tenon_tensor_release(x);
  tenon_runtime_release(runtime);
  return failed;
}
