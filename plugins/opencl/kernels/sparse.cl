/* merge_selected_rows and sgd_dense_param_sparse_grad. The host has grouped the rows, so each
 * output element sums its own terms in order. */

#if FORMAT == INTEGER

INLINE total updated(const sparse_params *p, total old, total sum, total partner, long column) {
  return (total)((ulong)old - (ulong)p->rate_real * (ulong)sum);
}

#elif FP64

/* On the way from a double to 16 bits it rounds to odd, so that the second rounding is the only
 * one that counts. */
INLINE total to_total(double value) {
  const total near = (total)value;
#if BITS == 16
  if (near < value || near > value) {
    const bool overshot = value > 0 ? near > value : near < value;
    return as_float((as_uint(near) - (overshot ? 1U : 0U)) | 1U);
  }
#endif
  return near;
}

/* For a complex dtype, `partner` is the sum of the element's other part. */
INLINE total updated(const sparse_params *p, total old, total sum, total partner, long column) {
  double result = fma(-as_double(p->rate_real), (double)sum, (double)old);
  if (BITS > 16 && p->is_complex) {
    const double imaginary = as_double(p->rate_imaginary);
    result = fma(column & 1 ? -imaginary : imaginary, (double)partner, result);
  }
  return to_total(result);
}

#else

/* With no doubles, a value is a float and what that leaves over. */
INLINE float2 exact_sum(float a, float b) {
  const float sum = a + b, from_b = sum - a;
  return (float2)(sum, (a - (sum - from_b)) + (b - from_b));
}

INLINE float2 add_product(float2 value, float2 rate, float term) {
  const float product = rate.x * term;
  float2 sum = exact_sum(value.x, product);
  sum.y += value.y + fma(rate.y, term, fma(rate.x, term, -product));
  return isfinite(sum.y) ? sum : (float2)(fma(rate.x, term, value.x), 0);
}

/* As above, rounding to odd on the way to 16 bits. */
INLINE total updated(const sparse_params *p, total old, total sum, total partner, long column) {
  float2 result = add_product((float2)(old, 0), -as_float2(p->rate_real), sum);
  if (BITS > 16 && p->is_complex) {
    const float2 imaginary = as_float2(p->rate_imaginary);
    result = add_product(result, column & 1 ? -imaginary : imaginary, partner);
  }
  if (result.y == 0) {
    return result.x;
  }
  result = exact_sum(result.x, result.y);
  if (BITS == 16 && result.y != 0 && isfinite(result.x)) {
    const bool overshot = (result.x > 0) != (result.y > 0);
    return as_float((as_uint(result.x) - (overshot ? 1U : 0U)) | 1U);
  }
  return result.x;
}

#endif

INLINE total group_sum(global const unit *column, global const long *order, long begin, long end,
                       long width) {
  total sum = 0;
  for (long k = begin; k < end; k++) {
    sum += load_term(column + order[k] * width);
  }
  return sum;
}

KERNEL void sparse(BUFFER(out), BUFFER(value), BUFFER(rows), BUFFER(starts), BUFFER(order),
                   sparse_params p) {
  global const unit *value = AT(unit, value);
  global const long *order = AT(long, order);
  const long spans = pieces(p.width, p.span);
  FOR_EACH_TASK(task, p.groups * spans) {
    long group = task;
    long column = peel(&group, spans) * p.span;
    const long stop = WIDE ? least(column + p.span, p.width) : column + 1;
    const long begin = AT(long, starts)[group], end = AT(long, starts)[group + 1];
    global unit *row = AT(unit, out) + (p.update ? AT(long, rows)[group] : group) * p.table.pitch;
#if WIDE
    for (; p.table.rank == 0 && column + LANES <= stop; column += LANES) {
      total_lanes sums = 0;
      for (long k = begin; k < end; k++) {
        sums += load_terms(value + order[k] * p.width + column);
      }
      if (p.update) {
        total steps[LANES], results[LANES];
        STORE_LANES(sums, steps);
        STORE_LANES(load_terms(row + column), results);
        for (int i = 0; i < LANES; i++) {
          results[i] = updated(&p, results[i], steps[i], steps[i ^ 1], i);
        }
        sums = LOAD_LANES(results);
      }
      store_totals(row + column, sums);
    }
#endif
    for (; column < stop; column++) {
      global unit *at = row + column_offset(&p.table, column);
      total sum = group_sum(value + column, order, begin, end, p.width);
      if (p.update) {
        const total partner =
            p.is_complex ? group_sum(value + (column ^ 1), order, begin, end, p.width) : 0;
        sum = updated(&p, load_term(at), sum, partner, column);
      }
      store_total(at, sum);
    }
  }
}
