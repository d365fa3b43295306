/* The first place of each line's extreme, counted from the chunk's start. A float holds any. */
SELDOM value first_of_team(value own, value extreme, value step, local element *shared) {
  step += TO(ELEMENT, LANE_NUMBERS * ALONG);
  return fold_team(FOLD_MIN, own == extreme || is_nan(own) ? step : neutral(FOLD_MIN), shared);
}

/* Folds each chunk of each line into one element. For argmax and argmin, `places` takes the place
 * of that element: if x holds the extremes of an earlier pass, the one that `earlier` has for it.
 * A dot product multiplies by `scale` first, and may add `bias` last. */
KERNEL void reduce(BUFFER(out), BUFFER(x), BUFFER(places), BUFFER(earlier), BUFFER(scale),
                   BUFFER(bias), lines_params p) {
  DECLARE_SHARED;
  global long *places = AT(long, places);
  const value nothing = neutral(p.op);
  FOR_EACH_CHUNK(task) {
    const line_part part = find_part(&p, task);
    value own = nothing, step = (value)((element)MEMBER);
    FOR_EACH_STEP(i) {
      value term = READ(x, 1, i);
      if (p.scale_dtype) {
        term = times(term, load(AT(uchar, scale), p.scale_dtype, ELEMENTS(4, i)));
      }
      const value next = combine(p.op, own, padded(term, COUNT(i), nothing));
      if (p.has_places) {
        step = next != own && !is_nan(own) ? (value)((element)(int)(i - part.begin)) : step;
      }
      own = next;
    }
    value result = fold_team(p.op, own, shared);
    if (p.has_places) {
      step = first_of_team(own, result, step, shared);
    }
#if FORMAT != INTEGER
    if (p.op == FOLD_MEAN) {
      result /= real_of(p.number);
    }
#endif
    if (p.bias_dtype) {
      result = plus(result, load(AT(uchar, bias), p.bias_dtype, SUMMARY(5, 0)));
    }
    if (p.out_dtype) {
      store(AT(uchar, out), p.out_dtype, SUMMARY(0, part.chunk), result);
    }
    for (int lane = 0; p.has_places && lane < SUMMARY_COUNT; lane++) {
      const long i = part.begin + (int)((const element *)&step)[WIDE ? lane : 0];
      places[PLACE(0, part.chunk) + lane * INNER(0)] =
          p.has_earlier ? AT(long, earlier)[PLACE(1, i) + lane * INNER(1)] : i;
    }
  }
}
