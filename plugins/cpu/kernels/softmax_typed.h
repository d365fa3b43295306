/* The loops of softmax.c, for the float type T. */

/* Gives the sum of exp(x - shift), and stores the terms unless `to` is NULL. It may be x. */
static T TYPED(exponentiate)(T *to, const T *x, T shift, int64_t length) {
  ASSUME(x);
  T total = 0;
  for (int64_t first = 0; first < length; first += BLOCK) {
    const int64_t count = min64(BLOCK, length - first);
    const int64_t whole = count & -GROUP;
    T powers[BLOCK], last[GROUP] = {0}, sum;
    T *terms = to ? to + first : powers;
    EACH_IN_GROUPS(whole) { terms[AT] = quick_exp(x[first + AT] - shift); }
    if (whole < count) {
      const size_t rest = (size_t)count % GROUP * sizeof(T);
      memcpy(last, x + first + whole, rest);
      EACH_IN_GROUPS(GROUP) { last[AT] = quick_exp(last[AT] - shift); }
      memcpy(terms + whole, last, rest);
    }
    fold_run(FOLD_ADD, JOIN(T, type), &sum, terms, count);
    total += sum;
  }
  return total;
}

static T TYPED(greatest)(const T *x, int64_t count) {
  T most;
  fold_run(FOLD_MAXIMUM, JOIN(T, type), &most, x, count);
  return most;
}

static double TYPED(weigh)(void *scores, int64_t count, running_softmax *so_far) {
  const T before = (T)so_far->most, own = TYPED(greatest)(scores, count);
  const T most = GREATER(own, before);
  if (most == -INFINITY) {
    memset(scores, 0, (size_t)count * sizeof(T));
    return 1;
  }
  const double factor = before == -INFINITY ? 1 : quick_exp(before - most);
  so_far->most = most;
  so_far->total = so_far->total * factor + TYPED(exponentiate)(scores, scores, most, count);
  return factor;
}

ROW_LOOP(softmax) {
  (void)setting;
  T *out = rows[0];
  const T factor = 1 / TYPED(exponentiate)(out, rows[1], TYPED(greatest)(rows[1], count), count);
  EACH_IN_ROW { out[i] *= factor; }
}

ROW_LOOP(log_softmax) {
  (void)setting;
  T *out = rows[0];
  const T *x = rows[1];
  const T most = TYPED(greatest)(x, count);
  const T logarithm = log(TYPED(exponentiate)(NULL, x, most, count));
  EACH_IN_ROW { out[i] = x[i] - most - logarithm; }
}

ROW_LOOP(softmax_grad) {
  (void)setting;
  T *x_grad = rows[0];
  const T *out = rows[1], *grad = rows[2];
  SUM_OVER_ROW(mean, grad, out[i] * grad[i])
  EACH_IN_ROW { x_grad[i] = out[i] * (grad[i] - mean); }
}

ROW_LOOP(log_softmax_grad) {
  (void)setting;
  T *x_grad = rows[0], sum;
  const T *grad = rows[2];
  fold_run(FOLD_ADD, JOIN(T, type), &sum, grad, count);
  TYPED(exponentiate)(x_grad, rows[1], 0, count);
  EACH_IN_ROW { x_grad[i] = grad[i] - x_grad[i] * sum; }
}

#undef T
