/* stack and stack_grad, for up to STACK_SLOTS slices. */

#define EACH_SLOT(F)                                                                               \
  F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15)
#define SLOT_ARGUMENT(k) BUFFER(slot##k),

#if WIDE

#define SLOT_AHEAD_BYTES 2048

/* Rows `begin` to `end` when a run is one unit and all of two or four slices are here. Returns the
 * first row that it left. Each round interleaves pairs of vectors, or takes them apart. */
INLINE long shuffle_rows(global unit *whole, global unit *const *slots, int slices, bool unstack,
                         long streaming, long begin, long end) {
  for (; begin + LANES <= end; begin += LANES) {
    global unit *rows = whole + begin * slices;
    unit_lanes v[4], next[4];
    UNROLLED for (int k = 0; k < slices; k++) {
      global const unit *from = unstack ? rows + k * LANES : slots[k] + begin;
      /* The slots already lie in several pages, so each needs only to look a little way on. */
      if (unstack) {
        prefetch_ahead(from, sizeof(unit_lanes));
      } else {
        UNROLLED for (int i = 0; i < sizeof(unit_lanes); i += 64) {
          PREFETCH((size_t)from + SLOT_AHEAD_BYTES + i);
        }
      }
      v[k] = LOAD_LANES(from);
    }
    UNROLLED for (int round = 1; round < slices; round *= 2) {
      UNROLLED for (int i = 0, j = slices / 2; j < slices; i++, j++) {
        if (unstack) {
          next[i] = (unit_lanes)(v[2 * i].even, v[2 * i + 1].even);
          next[j] = (unit_lanes)(v[2 * i].odd, v[2 * i + 1].odd);
        } else {
          next[2 * i] = ((unit_lanes)(v[i].lo, v[j].lo)).s08192a3b4c5d6e7f;
          next[2 * i + 1] = ((unit_lanes)(v[i].hi, v[j].hi)).s08192a3b4c5d6e7f;
        }
      }
      UNROLLED for (int k = 0; k < slices; k++) { v[k] = next[k]; }
    }
    UNROLLED for (int k = 0; k < slices; k++) {
      global unit *to = unstack ? slots[k] + begin : rows + k * LANES;
      STREAM_LANES(unit_lanes, v[k], to, streaming)
    }
  }
  return begin;
}

/* Constant counts keep the vectors in registers. */
STAGE long shuffle_block(global unit *whole, global unit *const *slots,
                         const stack_params *restrict p, long begin, long end) {
#define SHUFFLE(slices, unstack)                                                                   \
  shuffle_rows(whole, slots, slices, unstack, p->streaming, begin, end)
  return p->slices == 2 ? (p->unstack ? SHUFFLE(2, true) : SHUFFLE(2, false))
                        : (p->unstack ? SHUFFLE(4, true) : SHUFFLE(4, false));
}

#define SLOT_ADDRESS(k) AT(unit, slot##k),
#define SLOT_PLACE(k) p.places[k],

/* A task is a block of short rows, which stays in the cache while each slot visits it, or a span of
 * one long row. */
KERNEL void stack(BUFFER(whole), EACH_SLOT(SLOT_ARGUMENT) stack_params p) {
  global unit *const slots[STACK_SLOTS] = {EACH_SLOT(SLOT_ADDRESS)};
  const long places[STACK_SLOTS] = {EACH_SLOT(SLOT_PLACE)};
  const long pitch = p.slices * p.run;
  const long block = pieces(p.span, p.run);
  const long spans = pieces(p.run, p.span);
  const long to_pitch = p.unstack ? p.run : pitch;
  const long from_pitch = p.unstack ? pitch : p.run;
  FOR_EACH_TASK(task, pieces(p.rows, block) * spans) {
    long rest = task;
    const long column = peel(&rest, spans) * p.span;
    const long count = least(p.span, p.run - column);
    const long end = least((rest + 1) * block, p.rows);
    long begin = rest * block;
    if (p.run == 1 && p.used == p.slices && (p.slices == 2 || p.slices == 4)) {
      begin = shuffle_block(AT(unit, whole), slots, &p, begin, end);
    }
    for (int k = 0; k < p.used; k++) {
      global unit *part = slots[k] + column;
      global unit *whole = AT(unit, whole) + places[k] * p.run + column;
      global unit *to = p.unstack ? part : whole;
      global const unit *from = p.unstack ? whole : part;
      if (count == 1) {
        for (long row = begin; row < end; row++) {
          to[row * to_pitch] = from[row * from_pitch];
        }
      } else {
        for (long row = begin; row < end; row++) {
          stream_run(to + row * to_pitch, from + row * from_pitch, count, p.streaming,
                     spans > 1 || !p.unstack);
        }
      }
    }
  }
  END_STREAMING();
}

#else

#define MOVE_SLOT(k)                                                                               \
  if (k < p.used && p.unstack) {                                                                   \
    AT(unit, slot##k)[task] = whole[p.places[k] * p.run];                                          \
  } else if (k < p.used) {                                                                         \
    whole[p.places[k] * p.run] = AT(unit, slot##k)[task];                                          \
  }

/* A task is one position of every slot, so a group covers whole lines even when runs are short. */
KERNEL void stack(BUFFER(whole), EACH_SLOT(SLOT_ARGUMENT) stack_params p) {
  FOR_EACH_TASK(task, p.rows * p.run) {
    long row = task;
    const long column = peel(&row, p.run);
    global unit *whole = AT(unit, whole) + row * p.slices * p.run + column;
    EACH_SLOT(MOVE_SLOT)
  }
}

#endif
