/* Included once for each BITS: the loops of cummax and cummin over elements of that width. */
#define TYPED(name) JOIN(name, BITS)
#define ELEMENT TYPED(element)
#define ELEMENTS TYPED(elements)
#define IN_LINE (LINE * 8 / BITS)
#define TOP_KEY JOIN(JOIN_BITS(INT, BITS), MAX)

typedef JOIN(JOIN_BITS(int, BITS), t) ELEMENT;
typedef ELEMENT ELEMENTS __attribute__((vector_size(VECTOR_BYTES)));

INLINE ELEMENT TYPED(key)(ordering order, ELEMENT x) {
  const ELEMENT magnitude = BITS == 8 && order.is_bool ? x != 0 : x & (ELEMENT)order.magnitude;
  const ELEMENT negative = (ELEMENT)(x >> (BITS - 1)) & (ELEMENT)order.is_float;
  const ELEMENT key = (ELEMENT)((magnitude ^ negative) - negative) ^ (ELEMENT)order.flip;
  return magnitude > (ELEMENT)order.infinity ? TOP_KEY : key;
}

static int64_t TYPED(key_at)(const ordering *order, const char *x) {
  return TYPED(key)(*order, *(const ELEMENT *)x);
}

/* The same for a vector, but that NaNs are marked apart. */
INLINE ELEMENTS TYPED(keys)(ordering order, const void *x, ELEMENTS *out_is_nan) {
  const ELEMENTS value = (ELEMENTS)vec_load(x);
  const ELEMENTS magnitude =
      BITS == 8 && order.is_bool ? -(ELEMENTS)(value != 0) : value & (ELEMENT)order.magnitude;
  const ELEMENTS negative = (value < 0) & (ELEMENT)order.is_float;
  *out_is_nan = magnitude > (ELEMENT)order.infinity;
  return ((magnitude ^ negative) - negative) ^ (ELEMENT)order.flip;
}

/* Whether a cache line of elements is all below `key`, or else below the keys beside them. */
INLINE bool TYPED(all_below)(ordering order, const char *x, ELEMENT key, const char *limits) {
  ELEMENTS below = ~(ELEMENTS){0};
#pragma GCC unroll 4
  for (int i = 0; i < LINE; i += VECTOR_BYTES) {
    ELEMENTS is_nan;
    const ELEMENTS limit = limits ? (ELEMENTS)vec_load(limits + i) : key + (ELEMENTS){0};
    const ELEMENTS keys = TYPED(keys)(order, x + i, &is_nan);
    below &= (keys < limit) & ~is_nan;
  }
  return !vec_any((vec)~below);
}

/* The same against the leaders themselves, for the floats that the CPU compares in one step. It
 * says no wherever there is a NaN. */
INLINE bool TYPED(all_behind)(ordering order, const char *x, const char *leaders) {
#if BITS == 64
  typedef double reals __attribute__((vector_size(VECTOR_BYTES)));
#else
  typedef float reals __attribute__((vector_size(VECTOR_BYTES)));
#endif
  const ELEMENT sign = (ELEMENT)(order.flip & ~order.magnitude);
  vec behind = ~(vec){0};
#pragma GCC unroll 4
  for (int i = 0; i < LINE; i += VECTOR_BYTES) {
    behind &= (vec)((reals)((ELEMENTS)vec_load(x + i) ^ sign) <
                    (reals)((ELEMENTS)vec_load(leaders + i) ^ sign));
  }
  return !vec_any(~behind);
}

static int64_t TYPED(count_below)(const ordering *order, const char *x, int64_t count,
                                  int64_t key) {
  const ordering o = *order;
  int64_t done = 0;
  while (done + IN_LINE <= count &&
         TYPED(all_below)(o, x + done * sizeof(ELEMENT), (ELEMENT)key, NULL)) {
    done += IN_LINE;
  }
  return done;
}

static int64_t TYPED(find_leader)(const ordering *order, const char *data, int64_t count) {
  const ordering o = *order;
  const ELEMENT *x = (const ELEMENT *)data;
  ELEMENT top = -TOP_KEY - 1;
  VECTOR_REDUCE(max, top)
  for (int64_t i = 0; i < count; i++) {
    const ELEMENT key = TYPED(key)(o, x[i]);
    top = key > top ? key : top;
  }
  /* The bound matters only if another thread is changing the input. */
  while (count > 1 && TYPED(key)(o, x[count - 1]) != top) {
    count--;
  }
  return count - 1;
}

/* The keys come first, in vectors that cross the lines. Each element then takes two conditional
 * moves and no branch, which data near its running maximum would defeat. */
INLINE void TYPED(walk_as)(ordering order, leader *best, const stretch *part, int64_t inner,
                           bool wide) {
  const int64_t first = part->first;
  const int64_t end = first + part->shape.extent;
  const int64_t slab = part->shape.extent * inner;
  const int64_t count = part->shape.outer * slab;
  const ELEMENT *x = (const ELEMENT *)part->x;
  ELEMENT *out = (ELEMENT *)part->out;
  char *indices = part->indices;
  ELEMENT keys[MOST_WALKED];
  VECTOR_LOOP
  for (int64_t i = 0; i < count; i++) {
    keys[i] = TYPED(key)(order, x[i]);
  }
  for (int64_t column = 0; column < inner; column++) {
    const leader before = first ? best[column] : NO_LEADER;
    leader last = before;
    for (int64_t start = column; start < count; start += slab) {
      const ELEMENT *line = x + (start - first * inner);
      last = before;
#pragma GCC unroll 4
      for (int64_t position = first, i = start; position < end; position++, i += inner) {
        last.index = keys[i] >= last.key ? position : last.index;
        __asm__("" : "+r"(last.key)); /* or the compiler would join the two in one branch */
        last.key = max64(last.key, keys[i]);
        last.value = out[i] = line[last.index * inner];
        if (wide) {
          ((int64_t *)indices)[i] = last.index;
        } else {
          ((int32_t *)indices)[i] = (int32_t)last.index;
        }
      }
    }
    best[column] = last;
  }
}

static void TYPED(walk)(const ordering *order, leader *best, const stretch *part,
                        int64_t index_size) {
  if (index_size == 8 && part->shape.inner == 1) {
    TYPED(walk_as)(*order, best, part, 1, true);
  } else if (index_size == 8) {
    TYPED(walk_as)(*order, best, part, part->shape.inner, true);
  } else {
    TYPED(walk_as)(*order, best, part, part->shape.inner, false);
  }
}

INLINE void TYPED(advance_as)(ordering order, const stretch *part, ELEMENT *keys, bool wide) {
  const ELEMENT *x = (const ELEMENT *)part->x;
  ELEMENT *values = (ELEMENT *)part->out;
  char *indices = part->indices;
  const int64_t row = part->first;
  const int64_t count = part->shape.inner;
  for (int64_t first = 0; first < count; first += IN_LINE) {
    while (BITS >= 32 && order.is_float && row > 0 && first + IN_LINE <= count &&
           TYPED(all_behind)(order, (const char *)(x + first), (const char *)(values + first))) {
      first += IN_LINE;
    }
    const int64_t end = min64(first + IN_LINE, count);
    if (end - first == IN_LINE &&
        TYPED(all_below)(order, (const char *)(x + first), 0, (const char *)(keys + first))) {
      continue;
    }
    VECTOR_LOOP
    for (int64_t i = first; i < end; i++) {
      const ELEMENT key = TYPED(key)(order, x[i]);
      const ELEMENT keep = -(ELEMENT)(key < keys[i]);
      keys[i] = key < keys[i] ? keys[i] : key;
      values[i] = (values[i] & keep) | (x[i] & ~keep);
      if (wide) {
        ((int64_t *)indices)[i] = (((int64_t *)indices)[i] & keep) | (row & ~(int64_t)keep);
      } else {
        ((int32_t *)indices)[i] =
            (((int32_t *)indices)[i] & keep) | ((int32_t)row & ~(int32_t)keep);
      }
    }
  }
}

static void TYPED(advance)(const ordering *order, const stretch *part, char *keys,
                           int64_t index_size) {
  for (int64_t i = 0; part->first == 0 && i < part->shape.inner; i++) {
    ((ELEMENT *)keys)[i] = -TOP_KEY - 1;
  }
  if (index_size == 8) {
    TYPED(advance_as)(*order, part, (ELEMENT *)keys, true);
  } else {
    TYPED(advance_as)(*order, part, (ELEMENT *)keys, false);
  }
}

static const scan_loops TYPED(loops) = {TYPED(key_at), TYPED(count_below), TYPED(find_leader),
                                        TYPED(walk), TYPED(advance)};

#undef TOP_KEY
#undef IN_LINE
#undef ELEMENTS
#undef ELEMENT
#undef TYPED
#undef BITS
