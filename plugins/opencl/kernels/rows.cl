/* Scales and masks attention's scores. If it is causal, operand 3 is no memory: its place is the
 * key's number less the query's, which counts from `first_query`. */
INLINE value masked(const lines_params *p, value x, global const uchar *mask, long at, long stride,
                    int count, long lead, long lead_stride) {
  const value hidden = (value)(-INFINITY);
  x *= real_of(p->number);
  if (code_of(p->mask_dtype) == CODE_BOOL) {
    x = read_bits(mask, CODE_BOOL | 8 << 8, at, stride, count) != 0 ? x : hidden;
  } else if (p->mask_dtype) {
    x += load(mask, p->mask_dtype, at, stride, count);
  }
  const SIGNED room = most(least(p->first_query - lead, WIDTH), -WIDTH);
  return LANE_NUMBERS * (SIGNED)lead_stride > room ? hidden : x;
}

/* The softmaxes and the norms. Each goes down a line three times: for its centre (the maximum, the
 * mean or 0), for a sum over what is left, and to write. Attention works in place, and its mask is
 * in the place of `scale`. */
KERNEL void rows(BUFFER(out), BUFFER(x), BUFFER(scale), BUFFER(bias), BUFFER(centres),
                 BUFFER(spreads), lines_params p) {
  DECLARE_SHARED;
  const bool is_norm = p.op >= ROW_LAYER_NORM;
  /* Where out can hold the exponentials unrounded, they wait there. */
  const bool keeps_terms =
      (p.op == ROW_SOFTMAX || p.op == ROW_ATTENTION) && bits_of(p.dtype) == BITS;
  const int fold = is_norm ? FOLD_SUM : FOLD_MAX, own_dtype = CODE_FLOAT | BITS << 8;
  const value nothing = neutral(fold), extent = (value)((element)p.axis.extent);
  FOR_EACH_CHUNK(task) {
    const line_part part = find_part(&p, task);
    value centre = nothing, spread = 0;
    if (p.op != ROW_RMS_NORM) {
      FOR_EACH_STEP(i) {
        value next = READ(x, 1, i);
        if (p.op == ROW_ATTENTION) {
          next = masked(&p, next, AT(uchar, scale), ELEMENTS(2, i), PLACE(3, i), LANE_STRIDE(3));
          WRITE(i, next);
        }
        centre = combine(fold, centre, padded(next, COUNT(i), nothing));
      }
    }
    centre = fold_team(fold, centre, shared);
    centre = p.op == ROW_LAYER_NORM ? centre / extent : centre;
    const whole sees_nothing = p.op == ROW_ATTENTION ? centre == nothing : (whole)0;
    centre = sees_nothing ? (value)0 : centre;

    FOR_EACH_STEP(i) {
      const value centred = READ(x, 1, i) - centre;
      const value term = is_norm ? centred * centred : exp(centred);
      spread += padded(term, COUNT(i), (value)0);
      if (keeps_terms) {
        WRITE(i, term);
      }
    }
    spread = fold_team(FOLD_SUM, spread, shared);
    value factor = sees_nothing ? (value)0 : 1 / spread;
    if (is_norm) {
      spread /= extent;
      factor = 1 / sqrt(spread + real_of(p.number));
      if (p.op == ROW_LAYER_NORM) {
        store(AT(uchar, centres), own_dtype, SUMMARY(4, 0), centre);
      }
      store(AT(uchar, spreads), own_dtype, SUMMARY(5, 0), p.op == ROW_LAYER_NORM ? spread : factor);
    } else if (p.op == ROW_LOG_SOFTMAX) {
      spread = log(spread);
    }

    FOR_EACH_STEP(i) {
      value y = keeps_terms ? READ(out, 0, i) : READ(x, 1, i) - centre;
      y = p.op == ROW_SOFTMAX && !keeps_terms ? exp(y) : y;
      y = p.op == ROW_LOG_SOFTMAX ? y - spread : y * factor;
      y = p.scale_dtype ? y * READ(scale, 2, i) : y;
      WRITE(i, p.bias_dtype ? y + READ(bias, 3, i) : y);
    }
  }
}
