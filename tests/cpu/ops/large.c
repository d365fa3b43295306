/* Cases big enough for threads and for several levels of blocks. An interpreter such as Oclgrind
 * should leave this suite out. */
#include "fixture.h"

OP_SUITE(large);

Test(large, padding_only_the_front_of_wide_planes_is_right_in_every_mode) {
  enum { PLANE = 256 * 256 };
  static float x[4 * PLANE];
  const int front[4][2] = {{-1, -1}, {2, 1}, {0, 0}, {2, 3}};
  for (int i = 0; i < 4 * PLANE; i++) {
    x[i] = (float)i;
  }
  tenon_tensor *input = tensor_of_bytes(TENON_FLOAT32, INTS(1, 1, 4, 256, 256), x);
  for (int mode = 0; mode < 4; mode++) {
    tenon_tensor **out = slot();
    OK(tenon_pad3d(runtime, input, INTS(0, 0, 0, 0, 2, 0).items, mode, tenon_scalar_int(-5),
                   TENON_NCDHW, out, NULL));
    cr_assert_eq(tenon_tensor_count(*out), 6 * PLANE);
    const float *values = bytes_of(*out);
    int wrong = 0;
    for (int i = 0; i < 6 * PLANE; i++) {
      const int plane = i < 2 * PLANE ? front[mode][i / PLANE] : i / PLANE - 2;
      wrong += values[i] != (plane < 0 ? -5 : x[plane * PLANE + i % PLANE]);
    }
    cr_assert_eq(wrong, 0, "mode %d", mode);
  }
}

Test(large, a_bad_index_is_an_error_at_the_seams_of_a_long_line) {
  enum { LENGTH = 1 << 19 };
  static int32_t indices[LENGTH];
  const int places[] = {1 << 16, (1 << 16) - 1, 3 << 17, LENGTH - 1};
  tenon_tensor *grad = tensor_of(TENON_FLOAT32, INTS(LENGTH), VALUES(1));
  for (int i = 0; i < 8; i++) {
    for (int k = 0; k < LENGTH; k++) {
      indices[k] = k < places[i % 4] ? 0 : i < 4 ? -1 : LENGTH;
    }
    REFUSED(tenon_cummax_grad(runtime, grad, tensor_of_bytes(TENON_INT32, INTS(LENGTH), indices),
                              grad, 0, slot(), NULL),
            "ind");
  }
}
