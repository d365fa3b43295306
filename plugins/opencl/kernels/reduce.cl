/* Folds each chunk of each line into one element. */
KERNEL void reduce(BUFFER(out), BUFFER(x), lines_params p) {
  DECLARE_SHARED;
  const value nothing = neutral(p.op);
  FOR_EACH_CHUNK(task) {
    const line_part part = find_part(&p, task);
    value result = nothing;
    FOR_EACH_STEP(i) { result = combine(p.op, result, padded(READ(x, 1, i), COUNT(i), nothing)); }
    result = fold_team(p.op, result, shared);
#if FORMAT != INTEGER
    if (p.op == FOLD_MEAN) {
      result /= real_of(p.number);
    }
#endif
    store(AT(uchar, out), p.out_dtype, SUMMARY(0, part.chunk), result);
  }
}
