/* FIPS 180-4. */
#include "sha256.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct hasher {
  uint32_t state[8], constants[64];
} hasher;

static uint32_t fraction_bits(double root) { return (uint32_t)((root - floor(root)) * 0x1p32); }

/* The standard's constants are the fractions of the square and cube roots of the first primes. */
static void begin(hasher *hash) {
  for (int found = 0, number = 2; found < 64; number++) {
    int divisor = 2;
    while (number % divisor) {
      divisor++;
    }
    if (divisor == number && found < 8) {
      hash->state[found] = fraction_bits(sqrt(number));
    }
    if (divisor == number) {
      hash->constants[found++] = fraction_bits(cbrt(number));
    }
  }
}

static uint32_t rotate(uint32_t word, int bits) { return word >> bits | word << (32 - bits); }

static void add_block(hasher *hash, const uint8_t *block) {
  uint32_t words[64], v[8];
  memcpy(v, hash->state, sizeof v);
  for (int i = 0; i < 64; i++) {
    if (i < 16) {
      const uint8_t *at = block + 4 * i;
      words[i] = (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
    } else {
      const uint32_t a = words[i - 15], b = words[i - 2];
      words[i] = words[i - 16] + words[i - 7] + (rotate(a, 7) ^ rotate(a, 18) ^ a >> 3) +
                 (rotate(b, 17) ^ rotate(b, 19) ^ b >> 10);
    }
    const uint32_t first = v[7] + (rotate(v[4], 6) ^ rotate(v[4], 11) ^ rotate(v[4], 25)) +
                           ((v[4] & v[5]) ^ (~v[4] & v[6])) + hash->constants[i] + words[i];
    const uint32_t second = (rotate(v[0], 2) ^ rotate(v[0], 13) ^ rotate(v[0], 22)) +
                            ((v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]));
    memmove(v + 1, v, 7 * sizeof *v);
    v[4] += first;
    v[0] = first + second;
  }
  for (int i = 0; i < 8; i++) {
    hash->state[i] += v[i];
  }
}

bool kit_hash_file(const char *path, char hex[65]) {
  FILE *file = fopen(path, "rbe");
  if (!file) {
    return false;
  }
  hasher hash;
  begin(&hash);
  uint8_t block[128];
  uint64_t length = 0;
  size_t got;
  while ((got = fread(block, 1, 64, file)) == 64) {
    add_block(&hash, block);
    length += 64;
  }
  const bool failed = ferror(file);
  fclose(file);
  const size_t end = got < 56 ? 64 : 128;
  memset(block + got, 0, end - got);
  block[got] = 0x80;
  for (size_t i = 0; i < 8; i++) {
    block[end - 1 - i] = (uint8_t)(8 * (length + got) >> 8 * i);
  }
  for (size_t at = 0; at < end; at += 64) {
    add_block(&hash, block + at);
  }
  for (int i = 0; i < 8 && !failed; i++) {
    snprintf(hex + 8 * i, 9, "%08" PRIx32, hash.state[i]);
  }
  return !failed;
}
