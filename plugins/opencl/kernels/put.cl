/* put_along_axis. A line belongs to one work-item, which takes its values in order: so there are no
 * atomics, and every run gives the same bits. */
KERNEL void put(BUFFER(out), BUFFER(values), BUFFER(indices), FAULT, index_params p) {
  FOR_EACH_TASK(task, p.walk.tasks) {
    stretch s = locate(&p.walk, task);
    for (long step = 0; step < p.axis.extent; step++, advance(&s, &p.axis, 1)) {
      for (long i = 0; i < s.count; i++) {
        const long index = load_index(AT(uchar, indices), s.at[2] + i * INNER(2), p.long_indices);
        if (index < 0 || index >= p.limit) {
          report_index(fault, ticket, index, p.limit);
          continue;
        }
        const long at = s.at[0] + i * INNER(0) + index * p.pitch;
        value x = load(AT(uchar, values), p.dtype, s.at[1] + i * INNER(1), 0, 1);
        if (p.adds) {
          x = plus(load(AT(uchar, out), p.out_dtype, at, 0, 1), x);
        }
        store(AT(uchar, out), p.out_dtype, at, 0, 1, x);
      }
    }
  }
}
