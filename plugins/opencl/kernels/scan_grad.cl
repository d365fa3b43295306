/* Scan gradients in which a work-item walks down its own columns. */

typedef struct {
  long index;
  total sum;
} run;

INLINE void extend(const scan_grad_params *p, run_memory m, scan_task task, long column,
                   run *current, long place) {
  const long index = index_at(p, m, place);
  if (index != current->index) {
    deposit(p, m, task, column, current->index, current->sum);
    current->index = index;
    current->sum = 0;
  }
  current->sum += load_term(m.terms + place);
}

#if WIDE

INLINE long16 indices_at(const scan_grad_params *p, run_memory m, long place) {
  if (p->plan.long_indices) {
    return LOAD_LANES((global const long *)m.indices + place);
  }
  return convert_long16(LOAD_LANES((global const int *)m.indices + place));
}

INLINE void prefetch_lanes(const scan_grad_params *p, run_memory m, long place) {
  PREFETCH(m.terms + place);
  if (p->plan.long_indices) {
    PREFETCH((global const long *)m.indices + place);
    PREFETCH((global const long *)m.indices + place + LANES / 2);
  } else {
    PREFETCH((global const int *)m.indices + place);
  }
}

/* The aligned vectors of adjacent totals that are still to be zeroed. A task zeroes one for each
 * that it reads, so that its writes overlap its reads. That is in time for a scan's indices, which
 * never point ahead; for one that does, the task first zeroes all that it has left. */
typedef struct {
  global total_lanes *next, *end;
} clearing;

/* Zeroes the ragged ends at once. */
INLINE clearing start_clearing(const scan_grad_params *p, global total *at, long count) {
  if (!p->clears) {
    return (clearing){0, 0};
  }
  const long head = count_unaligned((size_t)at, sizeof(total_lanes), sizeof(total), count);
  const long tail = count - (count - head) % LANES;
  for (long i = 0; i < head; i++) {
    at[i] = 0;
  }
  for (long i = tail; i < count; i++) {
    at[i] = 0;
  }
  return (clearing){(global total_lanes *)(at + head), (global total_lanes *)(at + tail)};
}

/* Where a run starts, its sum will come back, so that place should stay in the cache. */
INLINE void clear_next(clearing *zeros, bool starts_run) {
  if (zeros->next == zeros->end) {
    return;
  }
  global total_lanes *at = zeros->next++;
  if (starts_run) {
    STORE_LANES((total_lanes)0, (global total *)at);
  } else {
    STREAM_ALIGNED((total_lanes)0, at);
  }
}

INLINE void clear_rest(clearing *zeros) {
  while (zeros->next != zeros->end) {
    clear_next(zeros, false);
  }
}

#define ADD_HALVES(lanes) ((lanes).lo + (lanes).hi)

/* A contiguous line. Most vectors only continue the current run. */
STAGE void add_line(const scan_grad_params *restrict p, run_memory m, scan_task task) {
  const long end = task.origin + task.end, index_bytes = p->plan.long_indices ? 8 : 4;
  long place = task.origin + task.begin;
  run current = {index_at(p, m, place), 0};
  clearing zeros = start_clearing(p, m.totals + place, end - place);
  while (place < end) {
    total_lanes sums = 0;
    for (; place + LANES <= end; place += LANES) {
      prefetch_ahead(m.terms + place, sizeof(unit_lanes));
      prefetch_ahead(m.indices + place * index_bytes, LANES * index_bytes);
      const long16 changed = indices_at(p, m, place) != current.index;
      if (ANY_LANE(changed)) {
        break;
      }
      sums += load_terms(m.terms + place);
      clear_next(&zeros, false);
    }
    clear_next(&zeros, true);
    current.sum += ADD_HALVES(ADD_HALVES(ADD_HALVES(ADD_HALVES(sums))));
    for (const long stop = least(place + LANES, end); place < stop; place++) {
      if (current.index > place - task.origin) {
        clear_rest(&zeros);
      }
      extend(p, m, task, 0, &current, place);
    }
  }
  deposit(p, m, task, 0, current.index, current.sum);
}

STAGE void clear_rows(const scan_grad_params *restrict p, run_memory m, scan_task task, long at) {
  for (; at < task.end; at++) {
    clearing zeros = start_clearing(p, m.totals + task.origin + at * p->plan.columns, task.width);
    clear_rest(&zeros);
  }
}

STAGE void add_columns(const scan_grad_params *restrict p, run_memory m, scan_task task) {
  long indices[GRAD_COLUMN_TILE];
  total sums[GRAD_COLUMN_TILE];
  const long lanes_end = p->index_shift ? 0 : task.width;
  for (long c = 0; c < task.width; c++) {
    indices[c] = index_at(p, m, task.origin + task.begin * p->plan.columns + c);
    sums[c] = 0;
  }
  const long ahead = least(16 * LANES, task.width), gap = p->plan.columns - task.width;
  bool is_clear = !p->clears;
  for (long at = task.begin; at < task.end; at++) {
    const long row = task.origin + at * p->plan.columns;
    clearing zeros = start_clearing(p, m.totals + row, is_clear ? 0 : task.width);
    for (long c = 0; c < task.width;) {
      for (; c + LANES <= lanes_end; c += LANES) {
        /* Near the end of a row, what comes next is the start of the next one. */
        prefetch_lanes(p, m, row + c + ahead + (c + ahead < task.width ? 0 : gap));
        const long16 changed = indices_at(p, m, row + c) != LOAD_LANES(indices + c);
        if (ANY_LANE(changed)) {
          break;
        }
        STORE_LANES(LOAD_LANES(sums + c) + load_terms(m.terms + row + c), sums + c);
        clear_next(&zeros, false);
      }
      clear_next(&zeros, true);
      for (const long stop = least(c + LANES, task.width); c < stop; c++) {
        run current = {indices[c], sums[c]};
        if (!is_clear && current.index > at) {
          clear_rest(&zeros);
          clear_rows(p, m, task, at + 1);
          is_clear = true;
        }
        extend(p, m, task, c, &current, row + c);
        indices[c] = current.index;
        sums[c] = current.sum;
      }
    }
  }
  for (long c = 0; c < task.width; c++) {
    deposit(p, m, task, c, indices[c], sums[c]);
  }
}

INLINE void add_task(const scan_grad_params *p, run_memory m, scan_task task) {
  if (p->plan.columns == 1) {
    add_line(p, m, task);
  } else {
    add_columns(p, m, task);
  }
}

#else

INLINE void add_task(const scan_grad_params *p, run_memory m, scan_task task) {
  run current = {index_at(p, m, task.origin + task.begin * p->plan.columns), 0};
  for (long at = task.begin; at < task.end; at++) {
    extend(p, m, task, 0, &current, task.origin + at * p->plan.columns);
  }
  deposit(p, m, task, 0, current.index, current.sum);
}

#endif

INLINE void merge_spills(const scan_grad_params *p, run_memory m, long line) {
  const long pitch = p->plan.columns, extent = p->plan.extent;
  const long column = peel(&line, pitch);
  const long origin = line * extent * pitch + column;
  for (long chunk = 0; chunk < p->plan.chunks; chunk++) {
    const long begin = chunk * p->plan.chunk, end = least(begin + p->plan.chunk, extent);
    global const spill *spilled = m.spills + (line * p->plan.chunks + chunk) * pitch + column;
    const long first = index_at(p, m, origin + begin * pitch);
    if (first >= 0 && first < extent) {
      m.totals[origin + first * pitch] += spilled->sum;
    }
    for (long at = spilled->has_outliers ? begin : end; at < end; at++) {
      const long index = index_at(p, m, origin + at * pitch);
      if (index != first && index >= 0 && index < extent && (index < begin || index >= end)) {
        m.totals[origin + index * pitch] += load_term(m.terms + origin + at * pitch);
      }
    }
  }
}

KERNEL void scan_grad(RUN_ARGUMENTS, scan_grad_params p) {
  const run_memory m = RUN_MEMORY;
  if (p.plan.phase == SCAN_GRAD_ADD) {
    FOR_EACH_TASK(number, scan_task_count(p.plan)) {
      add_task(&p, m, scan_task_at(p.plan, number));
    }
    END_STREAMING();
  } else if (p.plan.phase == SCAN_GRAD_MERGE) {
    FOR_EACH_TASK(line, p.plan.outer * p.plan.columns) { merge_spills(&p, m, line); }
  } else if (sizeof(total) != sizeof(unit)) {
    const long count = p.plan.outer * p.plan.extent * p.plan.columns;
    const long whole = WIDE ? count / LANES : 0;
    FOR_EACH_TASK(i, whole) {
      store_totals(AT(unit, x_grad) + i * LANES, LOAD_LANES(m.totals + i * LANES));
    }
    FOR_EACH_TASK(i, count - whole * LANES) {
      store_total(AT(unit, x_grad) + whole * LANES + i, m.totals[whole * LANES + i]);
    }
  }
}
