/* The longer results of elementwise.c, for the float type T. */

INLINE T JOIN(magnitude, T)(T x) { return fabs(x); }
INLINE T JOIN(power, T)(T x, T y) { return pow(x, y); }

/* With no choice that depends on another, which compilers would turn into branches. */
INLINE T JOIN(clipped, T)(T x, T least, T most) {
  const T raised = least > x ? least : x, lowered = most < raised ? most : raised;
  return isunordered(least, most) ? least + most : lowered;
}

INLINE T JOIN(modulo, T)(T x, T y) {
  const T rest = fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

INLINE T JOIN(silu_slope, T)(T x, T grad) {
  const T sigmoid = 1 / (1 + quick_exp(-x));
  return grad * sigmoid * (x * (1 - sigmoid) + 1);
}

/* Beyond 64 the slope of gelu is 0 or 1, and x squared could overflow. */
INLINE T JOIN(bounded, T)(T x) { return copysign(fabs(x) > 64 ? 64 : fabs(x), x); }

INLINE T JOIN(erf_slope, T)(T x) {
  x = JOIN(bounded, T)(x);
  return (1 + ERF_GATE(x) + x * exp(x * x * (T)-0.5) * (T)GELU_SLOPE) / 2;
}

INLINE T JOIN(tanh_slope, T)(T x) {
  x = JOIN(bounded, T)(x);
  const T gate = tanh(ANGLE(x));
  const T inner = x * x * (T)(3 * GELU_SLOPE * GELU_CUBE) + (T)GELU_SLOPE;
  return (1 + gate + x * (1 - gate * gate) * inner) / 2;
}

#undef T
