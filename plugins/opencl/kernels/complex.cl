/* In place of values.cl and maths.cl, for complex elements. */

#define COMPLEX
#if BITS == 64
#define ELEMENT double
#else
#define ELEMENT float
#endif
typedef ELEMENT element;
typedef JOIN(ELEMENT, 2) value;

INLINE value load(global const uchar *base, int dtype, long at, long stride, int count) {
  global const element *parts = (global const element *)base + 2 * at;
  return (value)(parts[0], parts[1]);
}

INLINE void store(global uchar *base, int dtype, long at, long stride, int count, value x) {
  if (code_of(dtype) == CODE_BOOL) {
    base[at] = x.x != 0;
  } else {
    ((global element *)base)[2 * at] = x.x;
    ((global element *)base)[2 * at + 1] = x.y;
  }
}

INLINE value number_of(int dtype, fill_pattern number) {
  const unit imaginary = BITS == 64 ? number.high : number.low >> 32;
  return (value)(AS(ELEMENT, (unit)number.low), AS(ELEMENT, imaginary));
}

#define TRUTH(condition) (value)((element)(condition), 0)
INLINE bool same(value x, value y) { return x.x == y.x && x.y == y.y; }
INLINE value negated(value x) { return -x; }
INLINE value plus(value x, value y) { return x + y; }
INLINE value minus(value x, value y) { return x - y; }
INLINE value times(value x, value y) {
  return (value)(x.x * y.x - x.y * y.y, x.x * y.y + x.y * y.x);
}

/* Smith's method, which squares nothing. */
INLINE value over(value x, value y) {
  if (y.x == 0 && y.y == 0) {
    return (value)(x.x / fabs(y.x), x.y / fabs(y.y));
  }
  if (fabs(y.x) < fabs(y.y)) {
    x = (value)(x.y, -x.x);
    y = (value)(y.y, -y.x);
  }
  const element ratio = y.y / y.x, size = y.x + y.y * ratio;
  return (value)((x.x + x.y * ratio) / size, (x.y - x.x * ratio) / size);
}
