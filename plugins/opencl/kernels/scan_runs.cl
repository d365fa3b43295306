/* The gradient of a scan adds each run of equal indices into totals that were zeroed, by an earlier
 * launch or by the task itself, with no atomics.
 *
 * In SCAN_GRAD_ADD a chunk writes only its own positions, so no two tasks meet. A scan's indices
 * point outside their chunk at one place only, which is where its first index points; that sum is
 * kept as the chunk's spill. Any other outside index marks the chunk as having outliers.
 * SCAN_GRAD_MERGE then adds each line's spills and outliers in order. For 16-bit floats the totals
 * are scratch, and SCAN_GRAD_NARROW rounds them into the output. */

typedef struct {
  total sum;
  int has_outliers;
} __attribute__((aligned(SCAN_SPILL_BYTES))) spill;

typedef struct {
  global total *totals;
  global const unit *terms;
  global const uchar *indices;
  global spill *spills;
  global fault_record *fault;
  int ticket;
} run_memory;

#define RUN_ARGUMENTS                                                                              \
  BUFFER(x_grad), BUFFER(totals), BUFFER(out_grad), BUFFER(indices), BUFFER(spills), FAULT
#define RUN_MEMORY                                                                                 \
  { AT(total, totals), AT(unit, out_grad), AT(uchar, indices), AT(spill, spills), fault, ticket }

INLINE long index_at(const scan_grad_params *p, run_memory m, long place) {
  return load_index(m.indices, place >> p->index_shift, p->plan.long_indices);
}

INLINE void deposit(const scan_grad_params *p, run_memory m, scan_task task, long column,
                    long index, total sum) {
  const long origin = task.origin + column;
  if (index >= task.begin && index < task.end) {
    m.totals[origin + index * p->plan.columns] += sum;
  } else if (index < 0 || index >= p->plan.extent) {
    report_index(m.fault, m.ticket, index, p->plan.extent);
  } else if (index == index_at(p, m, origin + task.begin * p->plan.columns)) {
    m.spills[task.slot + column].sum += sum;
  } else {
    atomic_or(&m.spills[task.slot + column].has_outliers, 1);
  }
}
