/* Elements as the program computes them: int, long, float or double. */

#if FORMAT == INTEGER
#define ELEMENT SIGNED
#elif BITS == 64
#define ELEMENT double
#define REAL(literal) literal
#else
#define ELEMENT float
#define REAL(literal) literal##f
#endif
typedef ELEMENT element;
typedef OF(ELEMENT) value;

INLINE value decode(int dtype, bits x) {
#if FORMAT == INTEGER
  return integer_of(dtype, x);
#elif BITS == 32
  return single_of(dtype, x);
#else
  return AS(double, x);
#endif
}

/* A bool is the lowest bit of an integer, and for a float it is "not zero". */
INLINE bits encode(int dtype, value x) {
  if (code_of(dtype) == CODE_BOOL) {
#if FORMAT == INTEGER
    return AS(UNIT, x) & 1;
#else
    return x != 0 ? (bits)1 : (bits)0;
#endif
  }
#if FORMAT != INTEGER && BITS == 32
  return single_as(dtype, x);
#else
  return AS(UNIT, x);
#endif
}

SELDOM value load_any(global const uchar *base, int dtype, long at, long stride, int count) {
  return decode(dtype, read_bits(base, dtype, at, stride, count));
}

SELDOM void store_any(global uchar *base, int dtype, long at, long stride, int count, value x) {
  write_bits(base, dtype, at, stride, count, encode(dtype, x));
}

INLINE value load(global const uchar *base, int dtype, long at, long stride, int count) {
#if WIDTH > 1
  if (bits_of(dtype) == BITS && stride == 1 && count == WIDTH) {
    return LOAD_LANES((global const element *)base + at);
  }
#endif
  return load_any(base, dtype, at, stride, count);
}

INLINE void store(global uchar *base, int dtype, long at, long stride, int count, value x) {
#if WIDTH > 1
  if (bits_of(dtype) == BITS && stride == 1 && count == WIDTH) {
    STORE_LANES(x, (global element *)base + at);
    return;
  }
#endif
  store_any(base, dtype, at, stride, count, x);
}

SELDOM value number_of(int dtype, fill_pattern number) {
  return decode(dtype, (bits)((unit)number.low));
}

/* A real number of the params. */
INLINE value real_of(long number) { return AS(ELEMENT, (bits)((unit)number)); }

/* `other` in the lanes that are not in use. */
INLINE value padded(value x, int count, value other) { return LANE_NUMBERS < count ? x : other; }

/* Signed integers must not overflow, but unsigned ones wrap. */
#if FORMAT == INTEGER
#define WRAPPING(x, sign, y) AS(SIGNED, AS(UNIT, x) sign AS(UNIT, y))
#else
#define WRAPPING(x, sign, y) (x sign y)
#endif
INLINE value plus(value x, value y) { return WRAPPING(x, +, y); }
INLINE value minus(value x, value y) { return WRAPPING(x, -, y); }
INLINE value times(value x, value y) { return WRAPPING(x, *, y); }

INLINE whole is_nan(value x) {
#if FORMAT == INTEGER
  return (whole)0;
#else
  return x != x;
#endif
}

/* A NaN wins. */
INLINE value greater(value x, value y) { return x > y || is_nan(x) ? x : y; }
INLINE value lesser(value x, value y) { return x < y || is_nan(x) ? x : y; }

/* sum + x * y, fused where the device can. */
INLINE value add_product(value sum, value x, value y) {
#pragma OPENCL FP_CONTRACT ON
#if FORMAT == INTEGER
  return plus(sum, times(x, y));
#else
  return sum + x * y;
#endif
}
