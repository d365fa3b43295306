/* All that the kernels know of the instruction set. This folder is compiled once for each, with
 * CPU_PATH as its name and VECTOR_BYTES as its width. Any width builds for any target, which is how
 * the tests run the widest on a CPU that lacks it. The few special instructions are
 * builtins, since reading <immintrin.h> in every file would double the time of the build. */
#ifndef TENON_CPU_VECTOR_H
#define TENON_CPU_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define JOIN_EXPANDED(a, b) a##_##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_BITS_EXPANDED(a, b) a##b
#define JOIN_BITS(a, b) JOIN_BITS_EXPANDED(a, b)
/* Keeps a name apart from its namesakes in the other instruction sets. */
#define PER_PATH(name) JOIN(name, CPU_PATH)

/* For a function that is to be compiled anew for each constant that it is called with. */
#define INLINE static inline __attribute__((always_inline))

/* Precedes a loop whose iterations are independent, which the compiler is to vectorise. */
#define PRAGMA(text) _Pragma(#text)
#define VECTOR_LOOP PRAGMA(omp simd)
#define VECTOR_LOOP_OF(lanes) PRAGMA(omp simd simdlen(lanes))
#define VECTOR_REDUCE(operation, variable) PRAGMA(omp simd reduction(operation : variable))

enum { LINE = 64 };

typedef long long vec __attribute__((vector_size(VECTOR_BYTES)));
typedef long long unaligned_vec __attribute__((vector_size(VECTOR_BYTES), aligned(1)));

INLINE vec vec_load(const void *from) { return *(const unaligned_vec *)from; }
INLINE void vec_store(void *to, vec value) { *(unaligned_vec *)to = value; }

/* Stores past the cache, to an aligned address. Fill whole lines, and end with vec_fence. */
INLINE void vec_stream(void *to, vec value) {
#if defined(__clang__)
  __builtin_nontemporal_store(value, (vec *)to);
#elif VECTOR_BYTES == 64 && defined(__AVX512F__)
  __builtin_ia32_movntdq512(to, value);
#elif VECTOR_BYTES == 32 && defined(__AVX2__)
  __builtin_ia32_movntdq256(to, value);
#elif defined(__x86_64__)
  typedef long long quarter __attribute__((vector_size(16)));
  for (int i = 0; i < VECTOR_BYTES / 16; i++) {
    __builtin_ia32_movntdq((quarter *)to + i, (quarter){value[2 * i], value[2 * i + 1]});
  }
#else
  vec_store(to, value);
#endif
}

INLINE void vec_fence(void) {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

/* Whether any bit is set. */
INLINE bool vec_any(vec value) {
#if VECTOR_BYTES == 64 && defined(__AVX2__)
  const union {
    vec whole;
    long long __attribute__((vector_size(32))) halves[2];
  } split = {value};
  return !__builtin_ia32_ptestz256(split.halves[0] | split.halves[1],
                                   split.halves[0] | split.halves[1]);
#elif defined(__AVX2__)
  return !__builtin_ia32_ptestz256(value, value);
#else
  long long bits = 0;
  for (int i = 0; i < VECTOR_BYTES / 8; i++) {
    bits |= value[i];
  }
  return bits != 0;
#endif
}

/* Compilers do not use the float16 conversion instructions in loops of their own. These two take
 * what those instructions can of a row of float sums, and return how many elements that was. */
#ifdef __F16C__
typedef float eight_floats __attribute__((vector_size(32), aligned(4)));
typedef short eight_halves __attribute__((vector_size(16), aligned(2)));

INLINE int64_t add_halves(void *sums, const void *terms, int64_t count, bool fresh) {
  for (int64_t i = 0; i < count >> 3; i++) {
    const eight_floats wide = __builtin_ia32_vcvtph2ps256(((const eight_halves *)terms)[i]);
    ((eight_floats *)sums)[i] = fresh ? 0.0F + wide : ((eight_floats *)sums)[i] + wide;
  }
  return count & -8;
}

INLINE int64_t round_halves(void *to, const void *sums, int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count >> 3; i++) {
    ((eight_halves *)to)[i] = __builtin_ia32_vcvtps2ph256(((const eight_floats *)sums)[i], 0);
  }
  return count & -8;
}
#else
#define add_halves(sums, terms, count, fresh) 0
#define round_halves(to, sums, count) 0
#endif

/* Asks for the bytes that begin `ahead` past `address`, which may lie outside any tensor. */
INLINE void prefetch(const void *address, int64_t ahead, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += LINE) {
    __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)(ahead + i)));
  }
}

/* The same, only as far as the second-level cache, which can wait for more lines at once. */
INLINE void prefetch_far(const void *address, int64_t ahead, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += LINE) {
    __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)(ahead + i)), 0, 2);
  }
}

#endif
