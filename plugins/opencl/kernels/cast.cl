/* For map.cl: every cast between real dtypes; and arange, which is y + POSITIONS * z. A value is an
 * element's bits. */

typedef bits value;

INLINE value number_of(int dtype, fill_pattern number) { return (value)((unit)number.low); }

SELDOM value load(global const uchar *base, int dtype, long at, long stride, int count) {
  return dtype == POSITIONS ? AS(UNIT, LANE_NUMBERS + at)
                            : read_bits(base, dtype, at, stride, count);
}

INLINE void store(global uchar *base, int dtype, long at, long stride, int count, value x) {
  write_bits(base, dtype, at, stride, count, x);
}

INLINE bool is_float(int dtype) {
  return code_of(dtype) == CODE_FLOAT || code_of(dtype) == CODE_BRAIN;
}

/* The body of a function from the float `x` to bool or an integer, `to`. */
#define SATURATE(real)                                                                             \
  if (code_of(to) == CODE_BOOL) {                                                                  \
    return TO(long, x != 0) != 0 ? (bits)1 : (bits)0;                                              \
  }                                                                                                \
  const bool is_signed = code_of(to) == CODE_INT;                                                  \
  const ulong highest = ULONG_MAX >> (64 - bits_of(to) + is_signed);                               \
  const real above = (real)(highest / 2 + 1) * 2, lowest = is_signed ? -above : 0;                 \
  const OF(real) inside = x > lowest && x < above ? x : (OF(real))0;                               \
  const bits cut = is_signed ? AS(ulong, TO(long, inside)) : TO(ulong, inside);                    \
  return TO(long, x >= above)    ? (bits)highest                                                   \
         : TO(long, x <= lowest) ? (bits)(is_signed ? ~highest : 0)                                \
                                 : cut

INLINE bits from_single(int to, OF(float) x) {
#if FP64
  if (is_float(to) && bits_of(to) == 64) {
    return AS(ulong, TO(double, x));
  }
#endif
  if (is_float(to)) {
    return TO(ulong, single_as(to, x));
  }
  SATURATE(float);
}

/* On the way to a 16-bit float, an inexact float32 is made the odd one of the two around the exact
 * value. The second rounding then gives what a single one would. */
INLINE bits from_nearest(int to, OF(float) nearest, whole is_inexact, whole is_beyond) {
  OF(uint) word = AS(uint, nearest);
  if (bits_of(to) == 16) {
    word = TO(int, is_beyond) ? word - 1 : word;
    word = TO(int, is_inexact) ? word | 1 : word;
  }
  return TO(ulong, single_as(to, AS(float, word)));
}

#if FP64
INLINE bits from_double(int to, OF(double) x) {
  if (is_float(to) && bits_of(to) == 64) {
    return AS(ulong, x);
  }
  if (is_float(to)) {
    const OF(float) nearest = TO(float, x);
    const OF(double) back = TO(double, nearest);
    return from_nearest(to, nearest, back != x, fabs(back) > fabs(x));
  }
  SATURATE(double);
}
#endif

INLINE bits from_integer(int to, bits x, bool is_signed) {
  if (!is_float(to)) {
    return code_of(to) != CODE_BOOL ? x : x != 0 ? (bits)1 : (bits)0;
  }
  const bits sign = is_signed ? x >> 63 : (bits)0, size = sign != 0 ? -x : x;
  const bits sign_bit = sign << (ulong)(bits_of(to) - 1);
#if FP64
  if (bits_of(to) == 64) {
    return AS(ulong, TO(double, size)) | sign_bit;
  }
#endif
  const OF(float) nearest = TO(float, size);
  const bits back = TO(ulong, fmin(nearest, 0x1.fffffep63f));
  return from_nearest(to, nearest, back != size, back > size) | sign_bit;
}

INLINE value apply(const map_params *p, value x, value y, value z) {
  const int to = p->operands[0].dtype;
  int from = p->operands[1].dtype;
  if (from == POSITIONS) {
    from = p->operands[2].dtype;
#if FP64
    x = is_float(from) ? AS(ulong, AS(double, y) + TO(double, AS(long, x)) * AS(double, z))
                       : y + x * z;
#else
    x = y + x * z;
#endif
  }
  if (!is_float(from)) {
    return from_integer(to, AS(ulong, integer_of(from, x)), code_of(from) == CODE_INT);
  }
#if FP64
  if (bits_of(from) == 64) {
    return from_double(to, AS(double, x));
  }
#endif
  return from_single(to, single_of(from, TO(uint, x)));
}
