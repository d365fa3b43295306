/* A runtime for each test, and short ways to make and check tensors on the selected device. */
#ifndef TENON_TESTS_OPS_FIXTURE_H
#define TENON_TESTS_OPS_FIXTURE_H

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "../kit.h"

extern tenon_runtime *runtime;

void fixture_start(void);
void fixture_stop(void);
#define OP_SUITE(name) TestSuite(name, .init = fixture_start, .fini = fixture_stop, .timeout = 900)

#define INTS(...)                                                                                  \
  ((tenon_ints){(const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / 8})
#define RANK_0 ((tenon_ints){NULL, 0})
#define VALUES(...) (const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / 8
#define NO_VALUES NULL, 0

#define OK(call) cr_assert_eq((call), TENON_OK, "%s", tenon_last_error())
/* A bad index may surface only at the next wait. */
#define REFUSED(call, word) expect_refusal((call), (word), __LINE__)
#define EXPECT(tensor, shape, ...) expect_values(__LINE__, (tensor), (shape), __VA_ARGS__)

/* The fixture releases what these give, and what ops put in the slots. */
tenon_tensor **slot(void);
tenon_selected_rows **rows_slot(void);
/* The values repeat as often as the shape needs. */
tenon_tensor *tensor_of(tenon_dtype dtype, tenon_ints shape, const double *values, size_t count);
tenon_tensor *tensor_of_bytes(tenon_dtype dtype, tenon_ints shape, const void *bytes);
tenon_tensor *view_of(tenon_tensor *base, int64_t offset, tenon_ints shape, tenon_ints strides);
tenon_selected_rows *rows_of(tenon_ints rows, int64_t height, tenon_tensor *value);
/* A copy of the elements, which lasts as long as the test. */
const void *bytes_of(tenon_tensor *tensor);

/* Zeros must have the same sign, and any NaN matches NaN. */
void expect_values(int line, tenon_tensor *tensor, tenon_ints shape, const double *values,
                   size_t count);
void expect_refusal(tenon_status status, const char *word, int line);

#endif
