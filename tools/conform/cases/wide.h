/* Elements as wide numbers, and the rules by which a result is compared with one.
 *
 * A bound is in units of the type that the op computes in: float64 for float64, and float32 for the
 * rest. Both ends of the range are then rounded to the dtype, so a 16-bit float must round once.
 * Any NaN stands for any other. For an integer or bool output each rule is exact, and integers
 * wrap. */
#ifndef TENON_KIT_WIDE_H
#define TENON_KIT_WIDE_H

#include "call.h"

/* Holds every real element exactly, 64-bit integers included. */
typedef long double kit_wide;

/* `part` is the element's index; in a complex tensor twice that, plus 1 for the imaginary part. A
 * bool gives 0 or 1. */
kit_wide kit_get(const kit_tensor *tensor, int64_t part);

/* The nearest value and no other, bit for bit. It also sets an input's element. */
void kit_put(kit_tensor *tensor, int64_t part, kit_wide value);
/* The low bits of an integer, for arithmetic that wraps; to a bool, whether it is not 0. */
void kit_put_integer(kit_tensor *tensor, int64_t part, uint64_t value);
/* Within so many units in the last place; 0 is correctly rounded. An exact zero keeps its sign. */
void kit_put_ulps(kit_call *call, kit_tensor *out, int64_t part, kit_wide exact, double ulps);
/* Within `roundings` unit roundoffs of `magnitude`, such as the sum of the terms' magnitudes. Where
 * that is near overflow or not finite and `exact` is finite, any result passes. */
void kit_put_bounded(kit_call *call, kit_tensor *out, int64_t part, kit_wide exact,
                     kit_wide magnitude, double roundings);
/* Within an absolute error, and a zero may have either sign. With INFINITY any result passes. */
void kit_put_within(kit_call *call, kit_tensor *out, int64_t part, kit_wide exact, kit_wide error);

#endif
