/* Type-generic maths. In a vector loop, GCC calls glibc's libmvec for the functions declared here,
 * which is within 4 ULP. Other compilers and targets call libm for each element. */
#ifndef TENON_CPU_MATHS_H
#define TENON_CPU_MATHS_H

#include <math.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define IN_LIBMVEC __attribute__((simd("notinbranch")))
#define VECTOR_FUNCTION(name)                                                                      \
  IN_LIBMVEC double name(double);                                                                  \
  IN_LIBMVEC float name##f(float)
VECTOR_FUNCTION(exp);
VECTOR_FUNCTION(log);
VECTOR_FUNCTION(sin);
VECTOR_FUNCTION(cos);
IN_LIBMVEC double pow(double, double);
IN_LIBMVEC float powf(float, float);
#if __GLIBC_PREREQ(2, 35)
VECTOR_FUNCTION(expm1);
VECTOR_FUNCTION(log1p);
VECTOR_FUNCTION(tanh);
VECTOR_FUNCTION(erf);
#endif
#endif

#include <tgmath.h>

#endif
