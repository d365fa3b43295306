/* The longer results of elementwise.c, for the integer type T. */

INLINE T JOIN(magnitude, T)(T x) { return x < 0 ? -x : x; }
INLINE T JOIN(clipped, T)(T x, T least, T most) { return LESSER(GREATER(x, least), most); }

INLINE T JOIN(modulo, T)(T x, T y) {
  const T rest = REST(x, y);
  return rest && (rest ^ y) < 0 ? rest + y : rest;
}

INLINE T JOIN(power, T)(T x, T y) {
  if (y < 0 && x != 1 && x != -1) {
    return 0;
  }
  T result = 1;
  for (y = y < 0 ? y & 1 : y; y; y >>= 1, x *= x) {
    result *= y & 1 ? x : 1;
  }
  return result;
}

#undef T
