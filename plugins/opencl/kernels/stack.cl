/* stack and stack_grad, for up to STACK_SLOTS slices. */

#define EACH_SLOT(F)                                                                               \
  F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15)
#define SLOT_ARGUMENT(k) BUFFER(slot##k),

#if WIDE

/* Rows `begin` to `end` when a run is one unit and all of two or four slices are here. Returns the
 * first row that it left. */
STAGE long shuffle_rows(global unit *whole, global unit *const *slots, long slices, long unstack,
                        long begin, long end) {
  global unit *a = slots[0], *b = slots[1], *c = slots[2], *d = slots[3];
  for (; begin + LANES / 2 <= end; begin += LANES / 2) {
    global unit *at = whole + begin * slices;
    unit_lanes low, high;
    if (slices == 2 && unstack) {
      low = LOAD_LANES(at);
      vstore8(low.even, 0, a + begin);
      vstore8(low.odd, 0, b + begin);
    } else if (slices == 2) {
      low = (unit_lanes)(vload8(0, a + begin), vload8(0, b + begin));
      STORE_LANES(low.s08192a3b4c5d6e7f, at);
    } else if (unstack) {
      low = LOAD_LANES(at);
      high = LOAD_LANES(at + LANES);
      const unit_lanes ac = (unit_lanes)(low.even, high.even);
      const unit_lanes bd = (unit_lanes)(low.odd, high.odd);
      vstore8(ac.even, 0, a + begin);
      vstore8(bd.even, 0, b + begin);
      vstore8(ac.odd, 0, c + begin);
      vstore8(bd.odd, 0, d + begin);
    } else {
      const unit_lanes ab = (unit_lanes)(vload8(0, a + begin), vload8(0, b + begin));
      const unit_lanes cd = (unit_lanes)(vload8(0, c + begin), vload8(0, d + begin));
      low = (unit_lanes)(ab.s08, cd.s08, ab.s19, cd.s19, ab.s2a, cd.s2a, ab.s3b, cd.s3b);
      high = (unit_lanes)(ab.s4c, cd.s4c, ab.s5d, cd.s5d, ab.s6e, cd.s6e, ab.s7f, cd.s7f);
      STORE_LANES(low, at);
      STORE_LANES(high, at + LANES);
    }
  }
  return begin;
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
      begin = shuffle_rows(AT(unit, whole), slots, p.slices, p.unstack, begin, end);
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
          stream_run(to + row * to_pitch, from + row * from_pitch, count, p.streaming);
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
