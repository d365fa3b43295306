/* All that the kernels know of the instruction set. This folder is compiled once for each, with
 * CPU_PATH as its name and VECTOR_BYTES as its width. Any width builds for any target, which is how
 * the tests run the widest on a CPU that lacks it. */
#ifndef TENON_CPU_VECTOR_H
#define TENON_CPU_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#ifdef __AVX2__
#include <immintrin.h>
#else
#include <emmintrin.h>
#endif
#endif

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
#define VECTOR_REDUCE(operation, variable) PRAGMA(omp simd reduction(operation : variable))

enum { LINE = 64 };

typedef long long vec __attribute__((vector_size(VECTOR_BYTES)));
typedef long long unaligned_vec __attribute__((vector_size(VECTOR_BYTES), aligned(1)));

INLINE vec vec_load(const void *from) { return *(const unaligned_vec *)from; }
INLINE void vec_store(void *to, vec value) { *(unaligned_vec *)to = value; }

/* Stores past the cache, to an aligned address. Fill whole lines, and end with vec_fence. */
INLINE void vec_stream(void *to, vec value) {
#if VECTOR_BYTES == 64 && defined(__AVX512F__)
  _mm512_stream_si512(to, value);
#elif VECTOR_BYTES == 32 && defined(__AVX2__)
  _mm256_stream_si256(to, value);
#elif defined(__x86_64__)
  for (int i = 0; i < VECTOR_BYTES / 16; i++) {
    _mm_stream_si128((__m128i *)to + i, (__m128i){value[2 * i], value[2 * i + 1]});
  }
#else
  vec_store(to, value);
#endif
}

INLINE void vec_fence(void) {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

/* Whether any bit is set. */
INLINE bool vec_any(vec value) {
#if VECTOR_BYTES == 64 && defined(__AVX512F__)
  return _mm512_test_epi64_mask(value, value) != 0;
#elif VECTOR_BYTES == 32 && defined(__AVX2__)
  return !_mm256_testz_si256(value, value);
#else
  long long bits = 0;
  for (int i = 0; i < VECTOR_BYTES / 8; i++) {
    bits |= value[i];
  }
  return bits != 0;
#endif
}

/* Asks for the bytes that begin `ahead` past `address`, which may lie outside any tensor. */
INLINE void prefetch(const void *address, int64_t ahead, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += LINE) {
    __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)(ahead + i)));
  }
}

#endif
