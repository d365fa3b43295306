/* Shared by the core's tests. Criterion runs each test in a process of its own, and `finish`
 * releases what these helpers made, so that a sanitizer sees only the core's own leaks. */
#ifndef TENON_TESTS_CORE_HARNESS_H
#define TENON_TESTS_CORE_HARNESS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>
#include <tenon/tenon.h>

#define SUITE(name) TestSuite(name, .fini = finish, .timeout = 120)
#define OK(call) cr_assert_eq((call), TENON_OK, "%s: %s", #call, tenon_last_error())
#define CONTAINS(text, part) cr_assert(strstr(text, part), "'%s' lacks '%s'", text, part)
#define FAILS(call, status, part)                                                                  \
  do {                                                                                             \
    cr_assert_eq((call), (status), "%s: %s", #call, tenon_last_error());                           \
    CONTAINS(tenon_last_error(), part);                                                            \
  } while (0)

#define COUNT(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type))
/* Expands to a rank and a shape. */
#define SHAPE(...) (int32_t) COUNT(int64_t, __VA_ARGS__), ((const int64_t[]){__VA_ARGS__})
#define INTS(...) ((tenon_ints){(const int64_t[]){__VA_ARGS__}, COUNT(int64_t, __VA_ARGS__)})
#define HOLDS(tensor, type, ...)                                                                   \
  expect_bytes(tensor, (const type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), __LINE__)
#define HAS_SHAPE(tensor, ...) expect_shape(tensor, SHAPE(__VA_ARGS__), __LINE__)
#define ON(device_) (&(tenon_options){sizeof(tenon_options), .device = (device_)})
#define IN(stream_) (&(tenon_options){sizeof(tenon_options), .stream = (stream_)})
#define WITH(flags_) (&(tenon_options){sizeof(tenon_options), .flags = (flags_)})

/* Settings are names and values in turn. */
#define START(...) OK(try_start((const char *[]){__VA_ARGS__, NULL}))
#define TRY_START(...) try_start((const char *[]){__VA_ARGS__, NULL})

extern tenon_runtime *runtime;
extern char warnings[4096]; /* a line each */

tenon_status try_start(const char *const *settings);
void finish(void);

/* Text that lasts for the test. */
__attribute__((format(printf, 1, 2))) const char *text(const char *format, ...);
const char *build_path(const char *relative);
/* The folder that holds the test plugin of that name, alone. */
const char *plugin_folder(const char *name);
const char *scratch_folder(void);
/* Of a short file, until the next call. */
const char *contents(const char *path);
const tenon_finding *finding_of(const char *path_ending);

tenon_device *device(const char *name);
/* A place for a new output. */
tenon_tensor **fresh(void);
/* float32 1, 2, 3, ... */
tenon_tensor *counting(const char *device_name, int32_t rank, const int64_t *shape);
tenon_tensor *tensor_from(tenon_dtype dtype, int32_t rank, const int64_t *shape, const void *data);
tenon_tensor *view_of(tenon_tensor *base, int64_t offset, int32_t rank, const int64_t *shape,
                      const int64_t *strides);
void expect_bytes(tenon_tensor *tensor, const void *expected, size_t bytes, int line);
void expect_shape(tenon_tensor *tensor, int32_t rank, const int64_t *shape, int line);

#endif
