/* What the formulas need of real numbers beyond values.cl. */

#define TRUTH(mask) ((mask) ? (value)1 : (value)0)
INLINE whole same(value x, value y) { return x == y; }

#if FORMAT == INTEGER

INLINE value negated(value x) { return minus((value)0, x); }
INLINE value magnitude(value x) { return AS(SIGNED, abs(x)); }

/* A CPU traps on a divisor of 0, and on the lowest integer over -1. */
SELDOM value over(value x, value y) {
  const whole is_special = y == 0 || y == -1;
  const value quotient = x / (is_special ? (value)1 : y);
  return is_special ? times(x, y) : quotient;
}

INLINE value floored(value x, value y) {
  const value quotient = over(x, y);
  return minus(quotient, TRUTH(y != 0 && times(quotient, y) != x && (x ^ y) < 0));
}

INLINE value modulo(value x, value y) { return y == 0 ? y : minus(x, times(floored(x, y), y)); }

INLINE value power(value x, value y) {
  value result = TRUTH(y >= 0 || x == 1 || x == -1);
  for (y = y < 0 ? y & 1 : y; ANY(y != 0); y >>= 1) {
    result = (y & 1) != 0 ? times(result, x) : result;
    x = times(x, x);
  }
  return result;
}

#else

INLINE value negated(value x) { return -x; }
INLINE value magnitude(value x) { return fabs(x); }
INLINE value over(value x, value y) { return x / y; }

/* With AVX-512, PoCL 3.1 gets every lane wrong if one base of a double is not a normal number. */
INLINE value power(value x, value y) {
#if WIDTH > 1 && BITS == 64
  if (ANY(!isnormal(x))) {
    element bases[WIDTH], exponents[WIDTH];
    STORE_LANES(x, &bases[0]);
    STORE_LANES(y, &exponents[0]);
    _Pragma("nounroll") for (int i = 0; i < WIDTH; i++) bases[i] = pow(bases[i], exponents[i]);
    return LOAD_LANES(&bases[0]);
  }
#endif
  return pow(x, y);
}

/* Long division, in which each step is exact. PoCL 3.1's fmod is wrong for vectors of doubles. */
INLINE value modulo(value x, value y) {
  const whole is_defined = fabs(x) < INFINITY && fabs(y) > 0;
  const value divisor = is_defined && fabs(y) < INFINITY ? fabs(y) : (value)NAN;
  value rest = fabs(x), multiple = divisor;
  while (ANY(multiple * 2 <= rest)) {
    multiple = multiple * 2 <= rest ? multiple * 2 : multiple;
  }
  for (; ANY(rest >= divisor); multiple *= 0.5f) {
    rest = rest >= divisor && rest >= multiple ? rest - multiple : rest;
  }
  rest = is_defined ? copysign(rest, x) : (value)NAN;
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/* Several formulas share each of these, which a CPU driver then compiles once. */
SELDOM value exponential(value x) { return exp(x); }
SELDOM value log_of_1_plus(value x) { return log1p(x); }

#if WIDE && BITS == 32
/* PoCL's erf is several times slower. These are least-squares fits: of erf(x) / x below 1, and of
 * log(1 - erf(x)) from there to 4, where erf rounds to 1. */
SELDOM value error_function(value x) {
  const float inner[] = {7.933351e-05f, -0.0008034809f, 0.005191215f, -0.026855398f,
                         0.11283626f,   -0.3761263f,    1.1283792f};
  const float outer[] = {0.00016789936f, -0.0017650604f, 0.009816615f, -0.041461963f,
                         -0.8431268f,    -2.6389663f,    -1.8496056f};
  const value beyond = lesser(fabs(x), (value)4) - 1;
  value ratio = inner[0], power = outer[0];
  _Pragma("unroll") for (int i = 1; i < 7; i++) {
    ratio = add_product((value)(inner[i]), ratio, x * x);
    power = add_product((value)(outer[i]), power, beyond);
  }
  return beyond >= 0 ? copysign(1 - exponential(power), x) : x * ratio;
}
#else
SELDOM value error_function(value x) { return erf(x); }
#endif

/* A driver's tanh may never reach 1, and gradients multiply what it leaves by a large x. */
SELDOM value hyperbolic_tangent(value x) { return fabs(x) > 20 ? copysign((value)1, x) : tanh(x); }

SELDOM value wave(value x, bool is_sine) { return is_sine ? sin(x) : cos(x); }

/* PoCL 3.1 gets the small lanes wrong in a vector that also has a large one. */
INLINE value periodic(value x, bool is_sine) {
  const whole is_small = fabs(x) < 100;
  if (WIDTH == 1 || !ANY(!is_small)) {
    return wave(x, is_sine);
  }
  return is_small ? wave(is_small ? x : (value)0, is_sine) : wave(x, is_sine);
}

INLINE value silu_slope(value x) {
  const value share = 1 / (1 + exponential(-x));
  return share * (x * (1 - share) + 1);
}

#define GELU_SLOPE REAL(0.7978845608028654) /* sqrt(2 / pi) */
#define GELU_CUBE (GELU_SLOPE * REAL(0.044715))

/* Twice the share of x that gelu lets through, less one. */
INLINE value gelu_gate(value x, bool approximate) {
  if (approximate) {
    return hyperbolic_tangent(x * (x * x * GELU_CUBE + GELU_SLOPE));
  }
  return error_function(x * REAL(0.7071067811865476));
}

INLINE value gelu_slope(value x, bool approximate) {
  /* Beyond this the slope is 0 or 1, and x squared could overflow. */
  x = lesser(greater(x, (value)(-64)), (value)64);
  const value gate = gelu_gate(x, approximate);
  const value slope = approximate ? (1 - gate * gate) * (x * x * (3 * GELU_CUBE) + GELU_SLOPE)
                                  : exponential(x * x * -0.5f) * GELU_SLOPE;
  return (gate + 1 + x * slope) * 0.5f;
}

#endif
