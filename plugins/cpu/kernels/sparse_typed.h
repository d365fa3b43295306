/* The update of one kind of number; see each_kind.h. */

/* Updates numbers [first, first + count) of one row of the table, where count <= UPDATE_PIECE. */
static void TYPED(update)(const sparse_job *job, int64_t group, int64_t first, int64_t count) {
  const tenon_rows_view *grad = job->grad;
  TYPED(step) sums[UPDATE_PIECE];
  memset(sums, 0, (size_t)count * sizeof *sums);
  for (int64_t k = grad->group_starts[group]; k < grad->group_starts[group + 1]; k++) {
    const ELEMENT *terms = (const ELEMENT *)job->value + grad->order[k] * job->width + first;
    VECTOR_LOOP
    for (int64_t i = 0; i < count; i++) {
      sums[i] += TYPED(widen)(terms[i]);
    }
  }
  TYPED(step) rate;
  if (_Generic(rate, double : true, default : false)) {
    rate = (TYPED(step))job->rate.as.float64;
  } else {
    rate = (TYPED(step))job->rate.as.int64;
  }
  if (job->rate.dtype == TENON_COMPLEX128) {
    scale_complex((double *)sums, count, job->rate.as.complex128);
    rate = 1;
  }
  ELEMENT *param = (ELEMENT *)job->to + grad->group_rows[group] * job->width + first;
  VECTOR_LOOP
  for (int64_t i = 0; i < count; i++) {
    param[i] = TYPED(descend)(param[i], rate, sums[i]);
  }
}
