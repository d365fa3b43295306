/* The gradients against their ops. */
#include "fixture.h"

OP_SUITE(properties);

/* Sums of int64 wrap, so <op(x), g> equals <x, gradient(g)> exactly. */
static tenon_tensor *noise(int32_t rank, const int64_t *shape) {
  static uint64_t state = 1;
  static uint64_t values[1 << 14];
  for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
    values[i] = state = state * 6364136223846793005U + 1442695040888963407U;
  }
  return tensor_of_bytes(TENON_INT64, (tenon_ints){shape, rank}, values);
}

static tenon_tensor *noise_like(const tenon_tensor *tensor) {
  return noise(tenon_tensor_rank(tensor), tenon_tensor_shape(tensor));
}

static uint64_t dot(tenon_tensor *a, tenon_tensor *b) {
  const uint64_t *left = bytes_of(a);
  const uint64_t *right = bytes_of(b);
  uint64_t sum = 0;
  for (int64_t i = 0; i < tenon_tensor_count(a); i++) {
    sum += left[i] * right[i];
  }
  return sum;
}

Test(properties, pad3d_grad_is_the_adjoint_of_pad3d) {
  const int64_t paddings[][6] = {{2, 1, 0, 3, 1, 2}, {-2, 3, 3, -1, -1, 2}};
  tenon_tensor *x = noise(5, INTS(2, 4, 5, 6, 7).items);
  for (int i = 0; i < 16; i++) {
    tenon_tensor **out = slot();
    tenon_tensor **x_grad = slot();
    OK(tenon_pad3d(runtime, x, paddings[i / 8], i % 4, tenon_scalar_int(0), i / 4 % 2, out, NULL));
    tenon_tensor *grad = noise_like(*out);
    OK(tenon_pad3d_grad(runtime, x, grad, paddings[i / 8], i % 4, i / 4 % 2, x_grad, NULL));
    cr_assert_eq(dot(*out, grad), dot(x, *x_grad), "case %d", i);
  }
}

Test(properties, a_scan_gradient_is_the_adjoint_of_its_scan) {
  tenon_tensor *x = noise(3, INTS(5, 19, 70).items);
  tenon_tensor *grad = noise_like(x);
  for (int i = 0; i < 6; i++) {
    tenon_tensor **out = slot();
    tenon_tensor **indices = slot();
    tenon_tensor **x_grad = slot();
    OK((i < 3 ? tenon_cummax : tenon_cummin)(runtime, x, i % 3, TENON_INT64, out, indices, NULL));
    OK((i < 3 ? tenon_cummax_grad : tenon_cummin_grad)(runtime, x, *indices, grad, i % 3, x_grad,
                                                       NULL));
    cr_assert_eq(dot(*out, grad), dot(x, *x_grad), "case %d", i);
  }
}

Test(properties, stack_grad_is_the_adjoint_of_stack) {
  tenon_tensor *x[] = {noise(2, INTS(9, 37).items), noise(2, INTS(9, 37).items)};
  for (int axis = 0; axis < 3; axis++) {
    tenon_tensor **out = slot();
    tenon_list x_grad = {NULL, 0};
    OK(tenon_stack(runtime, (tenon_list){x, 2}, axis, out, NULL));
    tenon_tensor *grad = noise_like(*out);
    OK(tenon_stack_grad(runtime, grad, axis, &x_grad, NULL));
    cr_assert_eq(dot(*out, grad), dot(x[0], x_grad.items[0]) + dot(x[1], x_grad.items[1]));
    tenon_list_release(&x_grad);
  }
}
