/* One task of a scan or its gradient: positions `begin` to `end` of `width` adjacent columns. */
typedef struct {
  long origin; /* of position 0 of the first column, in the tensor */
  long slot;   /* of the first column's partial result; the next chunk's is a row of columns on */
  long slab, column; /* the first column as [outer, columns] numbers it */
  long chunk, begin, end, width;
} scan_task;

INLINE long scan_task_count(scan_plan plan) { return plan.outer * plan.chunks * plan.tiles; }

INLINE scan_task scan_task_at(scan_plan plan, long number) {
  scan_task task;
  /* A first chunk has the most new winners, so a CPU's threads should each get some. */
  task.chunk = WIDE ? peel(&number, plan.chunks) : 0;
  const long column = peel(&number, plan.tiles) * plan.tile;
  task.chunk = WIDE ? task.chunk : peel(&number, plan.chunks);
  task.slot = (number * plan.chunks + task.chunk) * plan.columns + column;
  task.slab = number;
  task.column = column;
  task.origin = number * plan.extent * plan.columns + column;
  task.begin = task.chunk * plan.chunk;
  task.end = least(task.begin + plan.chunk, plan.extent);
  task.width = least(plan.tile, plan.columns - column);
  return task;
}

/* Whether the top bit of any lane is set. A driver's own `any` may take one lane at a time. */
#define FOLD(lanes) ((lanes).lo | (lanes).hi)
#define ANY_LANE(lanes) (FOLD(FOLD(FOLD(FOLD(lanes)))) < 0)
