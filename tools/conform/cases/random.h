/* Seeded random numbers (SplitMix64), the same on every machine. Never draw in two arguments of one
 * call, or two items of one initialiser: the compiler chooses their order. */
#ifndef TENON_KIT_RANDOM_H
#define TENON_KIT_RANDOM_H

#include <stdint.h>

#define KIT_LENGTH(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

typedef struct kit_random {
  uint64_t state;
} kit_random;

static inline uint64_t kit_random_next(kit_random *random) {
  uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31;
}

/* One of many unrelated sequences that a seed gives. */
static inline kit_random kit_random_start(uint64_t seed, uint64_t sequence) {
  kit_random mixer = {seed};
  mixer.state = kit_random_next(&mixer) ^ sequence;
  return (kit_random){kit_random_next(&mixer)};
}

/* From 0 up to, but not including, `end`; 0 if there is no such number. */
static inline int64_t kit_below(kit_random *random, int64_t end) {
  return end > 0 ? (int64_t)(kit_random_next(random) % (uint64_t)end) : 0;
}

/* Both ends are included. */
static inline int64_t kit_between(kit_random *random, int64_t low, int64_t high) {
  return low + kit_below(random, high - low + 1);
}

#define KIT_PICK(random, array) ((array)[kit_below(random, KIT_LENGTH(array))])

static inline int64_t kit_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t kit_max(int64_t a, int64_t b) { return a > b ? a : b; }

#endif
