/* take_along_axis. */
KERNEL void take(BUFFER(out), BUFFER(array), BUFFER(indices), FAULT, index_params p) {
  /* One index may stand for a whole dense stretch. */
  const bool is_run = WIDE && INNER(0) == 1 && INNER(1) == 1 && INNER(2) == 0;
  FOR_EACH_TASK(task, p.walk.tasks) {
    const stretch s = locate(&p.walk, task);
    for (long i = 0; i < (is_run ? 1 : s.count); i++) {
      const long index = load_index(AT(uchar, indices), s.at[2] + i * INNER(2), p.long_indices);
      if (index < 0 || index >= p.limit) {
        report_index(fault, ticket, index, p.limit);
        continue;
      }
      global unit *to = AT(unit, out) + s.at[0] + i * INNER(0);
      global const unit *from = AT(unit, array) + s.at[1] + i * INNER(1) + index * p.pitch;
      if (is_run) {
        copy_run(to, from, s.count);
      } else {
        *to = *from;
      }
    }
  }
}
