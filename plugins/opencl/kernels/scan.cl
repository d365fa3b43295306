/* Scans in which a work-item walks down its own columns. */

typedef struct {
  global const key *x;
  global key *out;
  global uchar *indices;
} scan_memory;

typedef struct {
  key bits, rank;
  long at;
} winner;

INLINE void challenge(const scan_params *p, winner *best, key bits, long at) {
  const key rank = key_of(p, bits);
  const bool wins = rank >= best->rank;
  best->bits = wins ? bits : best->bits;
  best->at = wins ? at : best->at;
  best->rank = wins ? rank : best->rank;
}

/* What one column of the task starts from. */
INLINE void carry_in(const scan_params *p, scan_memory m, global const long *partials,
                     scan_task task, long column, winner *best) {
  *best = (winner){0, KEY_MIN, 0};
  const long before = p->plan.phase == SCAN_WRITE ? task.chunk * p->joined : 0;
  for (long k = 0; k < before; k++) {
    const long at =
        partials[(task.slab * p->partials + k) * p->plan.columns + task.column + column];
    challenge(p, best, m.x[task.origin + column + at * p->plan.columns], at);
  }
}

INLINE void advance(const scan_params *p, scan_memory m, winner *best, long place, long at) {
  challenge(p, best, m.x[place], at);
  if (p->plan.phase == SCAN_WRITE) {
    m.out[place] = best->bits;
    store_index(p, m.indices, place, best->at);
  }
}

#if WIDE

typedef JOIN(SIGNED, LANES) key_lanes;

INLINE key_lanes keys_of(const scan_params *p, key_lanes bits) {
  bits = BITS == 8 && p->is_bool ? (key_lanes)(bits != (key_lanes)0) & (key)1 : bits;
  const key_lanes negative = bits >> (BITS - 1) & (key)p->float_mask;
  const key_lanes ordered = ((bits ^ (negative & KEY_MAX)) - negative) ^ (key)p->flip;
  return (bits & KEY_MAX) > (key)p->infinity ? (key_lanes)(KEY_MAX) : ordered;
}

INLINE void store_lanes(const scan_params *p, scan_memory m, long place, key_lanes bits,
                        long16 at) {
  if (p->plan.phase == SCAN_WRITE) {
    STREAM_LANES(key_lanes, bits, m.out + place, p->streaming)
    if (p->plan.long_indices) {
      STREAM_LANES(long16, at, (global long *)m.indices + place, p->streaming)
    } else {
      STREAM_LANES(int16, convert_int16(at), (global int *)m.indices + place, p->streaming)
    }
  }
}

/* A contiguous line. Most vectors hold no new winner, and only repeat the last. */
STAGE long scan_line(const scan_params *restrict p, scan_memory m, scan_task task, winner best) {
  for (long at = task.begin; at < task.end;) {
    for (; at + LANES <= task.end; at += LANES) {
      prefetch_ahead(m.x + task.origin + at, sizeof(key_lanes));
      const key_lanes wins = keys_of(p, LOAD_LANES(m.x + task.origin + at)) >= best.rank;
      if (ANY_LANE(wins)) {
        break;
      }
      store_lanes(p, m, task.origin + at, (key_lanes)(best.bits), (long16)(best.at));
    }
    for (const long stop = least(at + LANES, task.end); at < stop; at++) {
      advance(p, m, &best, task.origin + at, at);
    }
  }
  return best.at;
}

STAGE void scan_columns(const scan_params *restrict p, scan_memory m, global long *partials,
                        scan_task task) {
  key bits[COLUMN_TILE], ranks[COLUMN_TILE];
  long places[COLUMN_TILE];
  for (long c = 0; c < task.width; c++) {
    winner best;
    carry_in(p, m, partials, task, c, &best);
    bits[c] = best.bits;
    ranks[c] = best.rank;
    places[c] = best.at;
  }
  for (long at = task.begin; at < task.end; at++) {
    const long row = task.origin + at * p->plan.columns;
    long c = 0;
    for (; c + LANES <= task.width; c += LANES) {
      PREFETCH(m.x + row + c + p->plan.columns);
      const key_lanes fresh = LOAD_LANES(m.x + row + c);
      const key_lanes fresh_ranks = keys_of(p, fresh);
      const key_lanes wins = fresh_ranks >= LOAD_LANES(ranks + c);
      if (ANY_LANE(wins)) {
        STORE_LANES(wins ? fresh : LOAD_LANES(bits + c), bits + c);
        STORE_LANES(wins ? fresh_ranks : LOAD_LANES(ranks + c), ranks + c);
        STORE_LANES(convert_long16(wins) ? (long16)(at) : LOAD_LANES(places + c), places + c);
      }
      store_lanes(p, m, row + c, LOAD_LANES(bits + c), LOAD_LANES(places + c));
    }
    for (; c < task.width; c++) {
      winner best = {bits[c], ranks[c], places[c]};
      advance(p, m, &best, row + c, at);
      bits[c] = best.bits;
      ranks[c] = best.rank;
      places[c] = best.at;
    }
  }
  for (long c = 0; p->plan.phase == SCAN_REDUCE && c < task.width; c++) {
    partials[task.slot + c] = places[c];
  }
}

#else

INLINE long scan_line(const scan_params *p, scan_memory m, scan_task task, winner best) {
  for (long at = task.begin; at < task.end; at++) {
    advance(p, m, &best, task.origin + at * p->plan.columns, at);
  }
  return best.at;
}

#endif

KERNEL void scan(BUFFER(out), BUFFER(indices), BUFFER(x), BUFFER(partials), scan_params p) {
  const scan_memory m = {AT(key, x), AT(key, out), AT(uchar, indices)};
  global long *partials = AT(long, partials);
  FOR_EACH_TASK(number, scan_task_count(p.plan)) {
    const scan_task task = scan_task_at(p.plan, number);
#if WIDE
    if (p.plan.columns > 1) {
      scan_columns(&p, m, partials, task);
      continue;
    }
#else
    /* Nothing follows the last chunk. In the other style, the host leaves it out. */
    if (p.plan.phase == SCAN_REDUCE && task.end == p.plan.extent) {
      continue;
    }
#endif
    winner best;
    carry_in(&p, m, partials, task, 0, &best);
    const long at = scan_line(&p, m, task, best);
    if (p.plan.phase == SCAN_REDUCE) {
      partials[task.slot] = at;
    }
  }
  END_STREAMING();
}
