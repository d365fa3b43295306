/* A runtime with the first OpenCL device, in which nothing may fall back. */
#ifndef TESTS_OPENCL_FIXTURE_H
#define TESTS_OPENCL_FIXTURE_H

#include <criterion/criterion.h>
#include <stdbool.h>
#include <tenon/tenon.h>

#include "tests/cpu/kit.h"

#define OK(call) cr_assert_eq(call, TENON_OK, "%s: %s", #call, tenon_last_error())
#define FAILS(call, status, text)                                                                  \
  do {                                                                                             \
    cr_assert_eq(call, status, "%s: %s", #call, tenon_last_error());                               \
    cr_assert(strstr(tenon_last_error(), text), "no '%s' in: %s", text, tenon_last_error());       \
  } while (0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct shape {
  int32_t rank;
  int64_t extents[TENON_MAX_RANK];
} shape;
#define SHAPE(...) ((shape){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

extern tenon_runtime *runtime;
extern tenon_device *device;
extern tenon_options on_device;

/* `settings` is names and values in turn, then NULL. `plugin` names a test plugin, or is NULL. */
void start_with(const char *const *settings, const char *plugin);
void start(void);
/* Also releases all that `keep` was given. */
void stop(void);
/* The path of a file in the test plugins' folder, valid until the next call. */
const char *test_library(const char *file);

tenon_tensor *keep(tenon_tensor *tensor);
void release_kept(void);
/* A kept tensor on the device, which starts one element into its storage. */
tenon_tensor *upload(tenon_dtype dtype, shape s, const void *data);
/* The elements, for the caller to free. */
void *download(tenon_tensor *tensor);
void expect_elements(tenon_tensor *tensor, const void *expected);

/* Runs one case of the kit on the device. */
#define PASSES(text)                                                                               \
  do {                                                                                             \
    tally one = {runtime, "opencl"};                                                               \
    check_case(&one, text);                                                                        \
    cr_assert_eq(one.passed, 1);                                                                   \
  } while (0)

#endif
