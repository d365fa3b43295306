/* Included once for each BITS: moves cells of that width between two to four slices and their
 * interleaving. With a constant count, compilers turn these loops into register shuffles. */
#define TYPED(name) JOIN(name, BITS)

typedef JOIN(JOIN_BITS(uint, BITS), t) TYPED(cell) __attribute__((aligned(1)));

INLINE void TYPED(shuffle_as)(char *whole, char *const *slices, int64_t rows, int count,
                              bool stacking) {
  TYPED(cell) *all = (TYPED(cell) *)whole;
  TYPED(cell) *a = (TYPED(cell) *)slices[0];
  TYPED(cell) *b = (TYPED(cell) *)slices[1];
  TYPED(cell) *c = (TYPED(cell) *)slices[count > 2 ? 2 : 0];
  TYPED(cell) *d = (TYPED(cell) *)slices[count > 3 ? 3 : 0];
  /* Before AVX-512, shuffles that cross 16-byte lanes cost more than the width gains. */
  VECTOR_LOOP_OF((VECTOR_BYTES == 64 && BITS >= 32 ? 512 : 128) / BITS)
  for (int64_t i = 0; i < rows; i++) {
    MOVE(stacking, all[i * count], a[i]);
    MOVE(stacking, all[i * count + 1], b[i]);
    if (count > 2) {
      MOVE(stacking, all[i * count + 2], c[i]);
    }
    if (count > 3) {
      MOVE(stacking, all[i * count + 3], d[i]);
    }
  }
}

static void TYPED(shuffle)(char *whole, char *const *slices, int64_t rows, int64_t count,
                           bool stacking) {
  switch (stacking ? count : -count) {
  case 2: TYPED(shuffle_as)(whole, slices, rows, 2, true); break;
  case 3: TYPED(shuffle_as)(whole, slices, rows, 3, true); break;
  case 4: TYPED(shuffle_as)(whole, slices, rows, 4, true); break;
  case -2: TYPED(shuffle_as)(whole, slices, rows, 2, false); break;
  case -3: TYPED(shuffle_as)(whole, slices, rows, 3, false); break;
  default: TYPED(shuffle_as)(whole, slices, rows, 4, false); break;
  }
}

#undef TYPED
#undef BITS
