/* The grad_loops of one kind of number; see each_kind.h. */

/* The lanes are as many on every instruction set, so that all give the same bits. */
INLINE void TYPED(add_groups)(SUM *sum, const ELEMENT *terms, int64_t count, int64_t parts) {
  SUM lanes[GROUP] = {0};
  for (int64_t first = 0; first < count; first += GROUP) {
#pragma GCC unroll 16
    for (int i = 0; i < GROUP; i++) {
      lanes[i] += TYPED(widen)(terms[first + i]);
    }
  }
  SUM even = 0;
  SUM odd = 0;
#pragma GCC unroll 2
  for (int i = 0; i < GROUP / 4; i += 2) {
    even += (SUM)(lanes[i] + lanes[i + 8]) + (SUM)(lanes[i + 4] + lanes[i + 12]);
    odd += (SUM)(lanes[i + 1] + lanes[i + 9]) + (SUM)(lanes[i + 5] + lanes[i + 13]);
  }
  sum[0] += even;
  sum[parts - 1] += odd;
}

static void TYPED(add_all)(open_run *run, const char *terms, int64_t count, int64_t parts) {
  TYPED(add_groups)((SUM *)&run->sum, (const ELEMENT *)terms, count, parts);
}

static bool TYPED(follow)(open_run *run, const line_view *line, int64_t first, int64_t end,
                          char *stage) {
  const int64_t parts = line->parts;
  const int64_t index_size = line->index_size;
  const char *indices = line->indices;
  int64_t head = run->head;
  for (int64_t part = 0; part < parts; part++) {
    const ELEMENT *terms = (const ELEMENT *)line->terms + part;
    ELEMENT *to = (ELEMENT *)stage + part;
    SUM sum = ((SUM *)&run->sum)[part];
    head = run->head;
    for (int64_t i = first; i < end; i++) {
      const int64_t index = index_at(indices, index_size, i);
      if (index != head) {
        if (index != i) {
          return false;
        }
        if (head >= first) {
          to[(head - first) * parts] = TYPED(round)(sum);
        } else {
          ((SUM *)&run->closed)[part] = sum;
        }
        head = i;
        sum = 0;
      }
      sum += TYPED(widen)(terms[i * parts]);
    }
    ((SUM *)&run->sum)[part] = sum;
  }
  run->head = head;
  return true;
}

/* The lines go side by side, so that an addition need not wait for the one before. In each round,
 * each goes to the end of its next group in which runs end. */
static void TYPED(sum_batch)(char *to, const char *data, const int32_t *heads, int64_t extent,
                             int64_t count) {
  SUM *sums = (SUM *)to;
  const ELEMENT *terms = (const ELEMENT *)data;
  const int64_t lines = count / extent;
  const int64_t grouped = extent / GROUP * GROUP;
  int32_t done[BATCH / GROUP] = {0};
  int32_t starts[BATCH / GROUP];
  for (int64_t mixed = grouped; mixed > 0;) {
    mixed = 0;
    for (int64_t k = 0; k < lines; k++) {
      const int64_t i = k * extent + done[k];
      const int32_t head = heads[i - (done[k] > 0)];
      const int64_t same = count_equal((const char *)(heads + i), 4, grouped - done[k], head);
      if (same) {
        TYPED(add_groups)(sums + head, terms + i, same, 1);
      }
      starts[mixed] = (int32_t)(i + same);
      mixed += done[k] + same < grouped;
      done[k] = (int32_t)min64(done[k] + same + GROUP, grouped);
    }
    for (int64_t i = 0; i < GROUP; i++) {
      for (int64_t k = 0; k < mixed; k++) {
        sums[heads[starts[k] + i]] += TYPED(widen)(terms[starts[k] + i]);
      }
    }
  }
  for (int64_t i = grouped; i < extent; i++) {
    for (int64_t at = i; at < count; at += extent) {
      sums[heads[at]] += TYPED(widen)(terms[at]);
    }
  }
}

static void TYPED(join)(partial *sum, const partial *other) {
  ((SUM *)sum)[0] += ((const SUM *)other)[0];
  ((SUM *)sum)[1] += ((const SUM *)other)[1];
}

static void TYPED(climb)(char *to, char *running, const char *terms, const uint8_t *is_head,
                         int64_t count) {
  SUM *sums = (SUM *)running;
  VECTOR_LOOP
  for (int64_t i = 0; i < count; i++) {
    const SUM sum = sums[i] + TYPED(widen)(((const ELEMENT *)terms)[i]);
    const ELEMENT rounded = TYPED(round)(sum);
    ((ELEMENT *)to)[i] = is_head[i] ? rounded : 0;
    sums[i] = is_head[i] ? 0 : sum;
  }
}

static int64_t TYPED(scatter)(char *sums, const line_view *slab, axis_split shape, int64_t first,
                              int64_t end) {
  const int64_t parts = slab->parts;
  for (int64_t row = 0; row < shape.extent; row++) {
    for (int64_t column = first; column < end; column++) {
      const int64_t i = row * shape.inner + column;
      const int64_t index = index_at(slab->indices, slab->index_size, i);
      if ((uint64_t)index >= (uint64_t)shape.extent) {
        return i;
      }
      SUM *to = (SUM *)sums + (index * shape.inner + column) * parts;
      const ELEMENT *from = (const ELEMENT *)slab->terms + i * parts;
      to[0] += TYPED(widen)(from[0]);
      if (parts == 2) {
        to[1] += TYPED(widen)(from[1]);
      }
    }
  }
  return -1;
}

static const grad_loops TYPED(loops) = {TYPED(add_all), TYPED(follow), TYPED(sum_batch),
                                        TYPED(join),    TYPED(climb),  TYPED(scatter)};
