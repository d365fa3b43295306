/* merge_selected_rows and sgd_dense_param_sparse_grad. The host has grouped the rows, so each
 * output element sums its own terms in order. */

#if FORMAT == INTEGER

INLINE total updated(const sparse_params *p, total old, total sum, total partner, long column) {
  return (total)((ulong)old - (ulong)p->rate_real * (ulong)sum);
}

#else

#if FP64
typedef double precise;
#define AS_PRECISE(bits) as_double(bits)
#else
typedef float precise;
#define AS_PRECISE(bits) as_float((int)(bits))
#endif

/* On the way from a double to 16 bits it rounds to odd, so that the second rounding is the only
 * one that counts. */
INLINE total to_total(precise value) {
  const total near = (total)value;
#if FP64 && BITS == 16
  if (near < value || near > value) {
    const bool overshot = value > 0 ? near > value : near < value;
    return as_float((as_uint(near) - (overshot ? 1U : 0U)) | 1U);
  }
#endif
  return near;
}

/* For a complex dtype, `partner` is the sum of the element's other part. */
INLINE total updated(const sparse_params *p, total old, total sum, total partner, long column) {
  precise result = fma(-AS_PRECISE(p->rate_real), (precise)sum, (precise)old);
  if (BITS > 16 && p->is_complex) {
    const precise imaginary = AS_PRECISE(p->rate_imaginary);
    result = fma(column & 1 ? -imaginary : imaginary, (precise)partner, result);
  }
  return to_total(result);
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
