/* The update of one kind of number; see each_kind.h. */

/* Updates numbers [first, first + count) of a row, which lie at `piece`; count <= UPDATE_PIECE. */
static void TYPED(update)(const sparse_job *job, void *piece, int64_t group, int64_t first,
                          int64_t count) {
  const tenon_rows_view *grad = job->grad;
  TYPED(step) rate;
  if (_Generic(rate, double : true, default : false)) {
    rate = (TYPED(step))job->rate.as.float64;
  } else {
    rate = (TYPED(step))job->rate.as.int64;
  }
  ELEMENT *param = piece;
  const ELEMENT *value = (const ELEMENT *)job->value + first;
  const int64_t *order = grad->order + grad->group_starts[group];
  const int64_t repeats = grad->group_starts[group + 1] - grad->group_starts[group];
  const bool is_complex = job->rate.dtype == TENON_COMPLEX128;
  if (repeats == 1 && !is_complex) {
    const ELEMENT *terms = value + order[0] * job->width;
    VECTOR_LOOP
    for (int64_t i = 0; i < count; i++) {
      param[i] = TYPED(descend)(param[i], rate, (SUM)0 + TYPED(widen)(terms[i]));
    }
    return;
  }
  TYPED(step) sums[UPDATE_PIECE];
  memset(sums, 0, (size_t)count * sizeof *sums);
  for (int64_t k = 0; k < repeats; k++) {
    const ELEMENT *terms = value + order[k] * job->width;
    VECTOR_LOOP
    for (int64_t i = 0; i < count; i++) {
      sums[i] += TYPED(widen)(terms[i]);
    }
  }
  if (is_complex) {
    scale_complex((double *)sums, count, job->rate.as.complex128);
    rate = 1;
  }
  VECTOR_LOOP
  for (int64_t i = 0; i < count; i++) {
    param[i] = TYPED(descend)(param[i], rate, sums[i]);
  }
}
