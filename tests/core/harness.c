#include "harness.h"

#include <ftw.h>
#include <stdarg.h>

tenon_runtime *runtime;
char warnings[4096];

static tenon_tensor *tensors[256];
static size_t tensor_count;
static const char *scratch;

static void take_warning(void *unused, int32_t level, const char *line) {
  (void)unused, (void)level;
  const size_t used = strlen(warnings);
  snprintf(warnings + used, sizeof warnings - used, "%s\n", line);
}

tenon_status try_start(const char *const *settings) {
  tenon_config *config;
  OK(tenon_config_create(&config));
  tenon_config_set_log(config, take_warning, NULL);
  for (; *settings; settings += 2) {
    OK(tenon_config_set(config, settings[0], settings[1]));
  }
  tenon_runtime_release(runtime);
  runtime = NULL;
  const tenon_status status = tenon_runtime_create(config, &runtime);
  tenon_config_destroy(config);
  return status;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk) {
  (void)file, (void)type, (void)walk;
  return remove(path);
}

void finish(void) {
  tenon_runtime_release(runtime);
  runtime = NULL;
  while (tensor_count) {
    tenon_tensor_release(tensors[--tensor_count]);
    tensors[tensor_count] = NULL;
  }
  if (scratch) {
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  }
  cr_assert_null(strstr(warnings, "leaks="), "%s", warnings);
}

const char *text(const char *format, ...) {
  static char room[1 << 17];
  static size_t used;
  char *start = room + used;
  va_list values;
  va_start(values, format);
  used += (size_t)vsnprintf(start, sizeof room - used, format, values) + 1;
  va_end(values);
  cr_assert_lt(used, sizeof room);
  return start;
}

const char *build_path(const char *relative) {
  const char *build = getenv("TENON_TEST_BUILD");
  cr_assert_not_null(build, "run the tests through make, which sets TENON_TEST_BUILD");
  return text("%s/%s", build, relative);
}

const char *plugin_folder(const char *name) { return build_path(text("tests/odd/%s", name)); }

const char *scratch_folder(void) {
  static char pattern[] = "/tmp/tenon-core-XXXXXX";
  scratch = scratch ? scratch : mkdtemp(pattern);
  cr_assert_not_null(scratch);
  return scratch;
}

const tenon_finding *finding_of(const char *path_ending) {
  const tenon_finding *finding;
  for (size_t i = 0; (finding = tenon_finding_at(runtime, i)); i++) {
    const size_t length = strlen(finding->path);
    if (length >= strlen(path_ending) &&
        strcmp(finding->path + length - strlen(path_ending), path_ending) == 0) {
      return finding;
    }
  }
  cr_assert_fail("no finding ends with %s", path_ending);
  abort();
}

tenon_device *device(const char *name) {
  tenon_device *found = NULL;
  OK(tenon_device_get(runtime, name, &found));
  return found;
}

tenon_tensor **fresh(void) {
  cr_assert_lt(tensor_count, sizeof tensors / sizeof tensors[0]);
  return &tensors[tensor_count++];
}

tenon_tensor *counting(const char *device_name, int32_t rank, const int64_t *shape) {
  tenon_tensor **tensor = fresh();
  OK(tenon_tensor_create(device(device_name), TENON_FLOAT32, rank, shape, tensor));
  float *values = malloc(tenon_tensor_bytes(*tensor) + 1);
  for (int64_t i = 0; values && i < tenon_tensor_count(*tensor); i++) {
    values[i] = (float)(i + 1);
  }
  const tenon_status status = tenon_tensor_write(*tensor, values, tenon_tensor_bytes(*tensor));
  free(values);
  OK(status);
  return *tensor;
}

tenon_tensor *tensor_from(tenon_dtype dtype, int32_t rank, const int64_t *shape, const void *data) {
  tenon_tensor **tensor = fresh();
  OK(tenon_tensor_from_host(runtime, dtype, rank, shape, data, tensor));
  return *tensor;
}

tenon_tensor *view_of(tenon_tensor *base, int64_t offset, int32_t rank, const int64_t *shape,
                      const int64_t *strides) {
  tenon_tensor **view = fresh();
  OK(tenon_tensor_view(base, offset, rank, shape, strides, view));
  return *view;
}

void expect_bytes(tenon_tensor *tensor, const void *expected, size_t bytes, int line) {
  unsigned char actual[512];
  cr_assert_leq(bytes, sizeof actual);
  cr_assert_eq(tenon_tensor_read(tensor, actual, bytes), TENON_OK, "line %d: %s", line,
               tenon_last_error());
  cr_assert_arr_eq(actual, expected, bytes, "line %d: the elements differ", line);
}

void expect_shape(tenon_tensor *tensor, int32_t rank, const int64_t *shape, int line) {
  cr_assert_eq(tenon_tensor_rank(tensor), rank, "line %d: the rank differs", line);
  cr_assert_arr_eq(tenon_tensor_shape(tensor), shape, (size_t)rank * sizeof *shape,
                   "line %d: the shape differs", line);
}

const char *contents(const char *path) {
  static char data[8192];
  FILE *file = fopen(path, "r");
  cr_assert_not_null(file, "%s", path);
  data[fread(data, 1, sizeof data - 1, file)] = '\0';
  fclose(file);
  return data;
}
