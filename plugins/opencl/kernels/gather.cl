/* embedding and its sparse gradient. */
KERNEL void gather(BUFFER(out), BUFFER(table), BUFFER(ids), BUFFER(fault), gather_params p) {
  const long spans = pieces(p.width, p.span);
  const fill_pattern zeros = {0, 0};
  FOR_EACH_TASK(task, p.count * spans) {
    long row = task;
    const long column = peel(&row, spans) * p.span;
    const long count = WIDE ? least(p.span, p.width - column) : 1;
    const long id = load_index(AT(uchar, ids), row, p.long_ids);
    global unit *to = AT(unit, out) + row * p.width + column;
    if (id < 0 || id >= p.height) {
      report_index(AT(fault_record, fault), p.source, id, p.height);
    } else if (id == p.padding) {
      fill_run(to, 0, count, zeros);
    } else {
      copy_run(to, AT(unit, table) + (p.same_row ? row : id) * p.width + column, count);
    }
  }
}
