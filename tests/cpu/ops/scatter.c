/* What put_along_axis leaves alone. */
#include "fixture.h"

OP_SUITE(scatter);

/* A signalling NaN would not survive a trip through float32. */
Test(scatter, a_16_bit_sum_keeps_the_bits_of_the_places_that_it_does_not_name) {
  static const struct {
    tenon_dtype dtype;
    uint16_t nan, one, three;
  } kinds[] = {{TENON_FLOAT16, 0x7c01, 0x3c00, 0x4200}, {TENON_BFLOAT16, 0x7f81, 0x3f80, 0x4040}};
  for (int i = 0; i < 4; i++) {
    const tenon_dtype dtype = kinds[i / 2].dtype;
    const uint16_t nan = kinds[i / 2].nan;
    const uint16_t before[] = {nan, kinds[i / 2].one, nan};
    const uint16_t after[] = {nan, kinds[i / 2].three, nan};
    tenon_tensor *arr = tensor_of_bytes(dtype, INTS(3), before);
    tenon_tensor **out = i % 2 ? &arr : slot();
    OK(tenon_put_along_axis(runtime, arr, tensor_of(TENON_INT64, INTS(2), VALUES(1)),
                            tensor_of(dtype, INTS(2), VALUES(1)), 0, TENON_PUT_ADD, out, NULL));
    cr_expect_arr_eq(bytes_of(*out), after, sizeof after, "case %d", i);
  }
}
