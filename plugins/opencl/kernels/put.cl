/* put_along_axis. A line belongs to one work-item, which takes its values in order: so there are no
 * atomics, and every run gives the same bits. The values go to `sums`, which is `out` itself unless
 * 16-bit floats are added: then the places named are widened into it first, and rounded last. */
enum { WIDEN, COMBINE, ROUND };

KERNEL void put(BUFFER(out), BUFFER(values), BUFFER(indices), BUFFER(sums), FAULT, index_params p) {
  const int widens = p.sum_dtype != p.dtype;
  FOR_EACH_TASK(task, p.walk.tasks) {
    for (int pass = COMBINE - widens; pass <= COMBINE + widens; pass++) {
      stretch s = locate(&p.walk, task);
      for (long step = 0; step < p.axis.extent; step++, advance(&s, &p.axis, 1)) {
        for (long i = 0; i < s.count; i++) {
          const long index = load_index(AT(uchar, indices), s.at[2] + i * INNER(2), p.long_indices);
          if (index < 0 || index >= p.limit) {
            report_index(fault, ticket, index, p.limit);
            continue;
          }
          const long at = s.at[0] + i * INNER(0) + index * p.pitch;
          const long sum_at = s.at[3] + i * INNER(3) + index * p.sum_pitch;
          if (pass == ROUND) {
            store(AT(uchar, out), p.dtype, at, 0, 1,
                  load(AT(uchar, sums), p.sum_dtype, sum_at, 0, 1));
            continue;
          }
          value x = pass == WIDEN ? load(AT(uchar, out), p.dtype, at, 0, 1)
                                  : load(AT(uchar, values), p.dtype, s.at[1] + i * INNER(1), 0, 1);
          if (pass == COMBINE && p.adds) {
            x = plus(load(AT(uchar, sums), p.sum_dtype, sum_at, 0, 1), x);
          }
          store(AT(uchar, sums), p.sum_dtype, sum_at, 0, 1, x);
        }
      }
    }
  }
}
