/* embedding and its sparse gradient. */
KERNEL void gather(BUFFER(out), BUFFER(table), BUFFER(ids), FAULT, gather_params p) {
  const long spans = pieces(p.width, p.span);
  const fill_pattern zeros = {0, 0};
  FOR_EACH_TASK(task, p.count * spans) {
    long row = task;
    const long column = peel(&row, spans) * p.span;
    const long count = WIDE ? least(p.span, p.width - column) : 1;
    const long id = load_index(AT(uchar, ids), row, p.long_ids);
    global unit *to = AT(unit, out) + row * p.width + column;
    if (id < 0 || id >= p.height) {
      report_index(fault, ticket, id, p.height);
    } else if (id == p.padding) {
      fill_run(to, 0, count, zeros);
    } else {
      global const unit *from = AT(unit, table) + (p.same_row ? row : id) * p.table.pitch;
      if (p.table.rank == 0) {
        copy_run(to, from + column, count);
      } else {
        for (long i = 0; i < count; i++) {
          to[i] = from[column_offset(&p.table, column + i)];
        }
      }
    }
  }
}
