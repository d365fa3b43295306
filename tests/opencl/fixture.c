#include "fixture.h"

#include <limits.h>
#include <stdio.h>

tenon_runtime *runtime;
tenon_device *device;
tenon_options on_device;

static tenon_tensor *kept[8192];
static size_t kept_count;

void case_failed(const char *label, const char *what) {
  cr_assert_fail("%s: %s", label, what);
  abort();
}

const char *test_library(const char *file) {
  static char path[PATH_MAX];
  const char *build = getenv("TENON_TEST_BUILD");
  cr_assert(build, "TENON_TEST_BUILD is not set; run the tests through make");
  snprintf(path, sizeof path, "%s/tests/plugins/opencl/%s", build, file);
  return path;
}

void start_with(const char *const *settings, const char *plugin) {
  tenon_config *config = NULL;
  OK(tenon_config_create(&config));
  OK(tenon_config_set(config, "TENON_FALLBACK", "error"));
  for (; settings && settings[0]; settings += 2) {
    OK(tenon_config_set(config, settings[0], settings[1]));
  }
  if (plugin) {
    OK(tenon_config_add_plugin(config, test_library(plugin)));
  }
  OK(tenon_runtime_create(config, &runtime));
  tenon_config_destroy(config);
  OK(tenon_device_get(runtime, "opencl", &device));
  on_device = (tenon_options){.struct_size = sizeof on_device, .device = device};
}

void start(void) { start_with(NULL, NULL); }

void stop(void) {
  release_kept();
  tenon_runtime_release(runtime);
  runtime = NULL;
}

tenon_tensor *keep(tenon_tensor *tensor) {
  cr_assert_lt(kept_count, COUNT_OF(kept));
  return kept[kept_count++] = tensor;
}

void release_kept(void) {
  while (kept_count > 0) {
    tenon_tensor_release(kept[--kept_count]);
  }
}

static int64_t count_of(shape s) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < s.rank; axis++) {
    count *= s.extents[axis];
  }
  return count;
}

tenon_tensor *upload(tenon_dtype dtype, shape s, const void *data) {
  tenon_tensor *storage = NULL, *tensor = NULL;
  OK(tenon_tensor_create(device, dtype, 1, (int64_t[]){count_of(s) + 1}, &storage));
  OK(tenon_tensor_view(storage, 1, s.rank, s.extents, NULL, &tensor));
  OK(tenon_tensor_write(tensor, data, tenon_tensor_bytes(tensor)));
  tenon_tensor_release(storage);
  return keep(tensor);
}

void *download(tenon_tensor *tensor) {
  void *data = malloc(tenon_tensor_bytes(tensor) + 1);
  cr_assert_not_null(data);
  OK(tenon_tensor_read(tensor, data, tenon_tensor_bytes(tensor)));
  return data;
}

void expect_elements(tenon_tensor *tensor, const void *expected) {
  void *actual = download(tensor);
  cr_assert_arr_eq(actual, expected, tenon_tensor_bytes(tensor));
  free(actual);
}
