/* SCAN_GRAD_ADD with a work-group on one line. Where a tile's indices never fall, equal ones are
 * adjacent: a segmented scan sums each run, and the work-item at its end deposits it. Any other
 * tile is left to one work-item. The host launches one group for each task. */
kernel void scan_grad_group(RUN_ARGUMENTS, scan_grad_params p) {
  local long indices[GROUP * ITEMS];
  local total terms[GROUP * ITEMS], tails[GROUP];
  local int falls;
  const run_memory m = RUN_MEMORY;
  const int me = get_local_id(0), size = get_local_size(0);
  const scan_task task = scan_task_at(p.plan, get_group_id(0));

  for (long start = task.begin; start < task.end; start += size * ITEMS) {
    const int count = least(size * ITEMS, task.end - start);
    const int first = least(me * ITEMS, count), stop = least(first + ITEMS, count);
    for (int i = me; i < count; i += size) {
      const long place = task.origin + (start + i) * p.plan.columns;
      indices[i] = index_at(&p, m, place);
      terms[i] = load_term(m.terms + place);
    }
    if (me == 0) {
      falls = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    /* The sum so far of the run that this work-item ends in. */
    const long last = indices[stop - 1];
    total tail = 0;
    for (int i = first; i < stop; i++) {
      tail += indices[i] == last ? terms[i] : 0;
      if (i > 0 && indices[i] < indices[i - 1]) {
        atomic_or(&falls, 1);
      }
    }
    tails[me] = tail;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int gap = 1; gap < size; gap *= 2) {
      if (me >= gap && first < stop && indices[(me - gap + 1) * ITEMS - 1] == last) {
        tail += tails[me - gap];
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      tails[me] = tail;
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    const int end = !falls ? stop : me == 0 ? count : first;
    total sum = 0;
    if (me > 0 && first < end && indices[first - 1] == indices[first]) {
      sum = tails[me - 1];
    }
    for (int i = first; i < end; i++) {
      sum += terms[i];
      if (i + 1 == count || indices[i + 1] != indices[i]) {
        deposit(&p, m, task, 0, indices[i], sum);
        sum = 0;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
}
