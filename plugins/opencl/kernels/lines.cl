/* For kernels that go down lines. A team is the lanes of a vector in the CPU style, and a
 * work-group in the GPU style. With ALONG, a team takes neighbouring elements of one line; without,
 * each member has a line of its own, next to its neighbour's. The host picks the one that reads
 * densely. */

#if ALONG && !WIDE
#define FOR_EACH_CHUNK(task) FOR_EACH_GROUP_TASK(task, p.walk.tasks *p.chunks)
#define MEMBER ((long)get_local_id(0))
#define STEP ((long)get_local_size(0))
#define DECLARE_SHARED local element shared[GROUP]
#else
#define FOR_EACH_CHUNK(task) FOR_EACH_TASK(task, p.walk.tasks *p.chunks)
#define MEMBER 0
#define STEP (ALONG ? WIDTH : 1)
#define DECLARE_SHARED local element *const shared = 0
#endif

typedef struct {
  stretch start;
  long chunk, begin, end;
} line_part;

INLINE line_part find_part(const lines_params *p, long task) {
  line_part part;
  part.start = locate(&p->walk, peel(&task, p->walk.tasks));
  part.chunk = task;
  part.begin = task * p->chunk;
  part.end = least(part.begin + p->chunk, p->axis.extent);
  return part;
}

/* These go through `part`. Every member takes every step, though it may have no element there. */
#define FOR_EACH_STEP(i)                                                                           \
  for (long step_ = part.begin, i = step_ + MEMBER; step_ < part.end; step_ += STEP, i += STEP)
#define COUNT(i) (int)(ALONG ? most(least(part.end - (i), WIDTH), 0) : part.start.count)
#define PLACE(k, i) part.start.at[k] + (i)*p.axis.strides[k]
#define LANE_STRIDE(k) (ALONG ? p.axis.strides[k] : INNER(k))
#define ELEMENTS(k, i) PLACE(k, i), LANE_STRIDE(k), COUNT(i)
#define READ(name, k, i) load(AT(uchar, name), p.dtype, ELEMENTS(k, i))
#define WRITE(i, x) store(AT(uchar, out), p.out_dtype, ELEMENTS(0, i), x)
/* Where an operand has one element for each chunk of each line, as arguments for `store`. */
#define SUMMARY(k, chunk) PLACE(k, chunk), INNER(k), SUMMARY_COUNT
#define SUMMARY_COUNT (ALONG ? MEMBER == 0 : (int)part.start.count)

INLINE value combine(int fold, value x, value y) {
  switch (fold) {
  case FOLD_PRODUCT: return times(x, y);
  case FOLD_MAX: return greater(x, y);
  case FOLD_MIN: return lesser(x, y);
  default: return plus(x, y);
  }
}

INLINE value neutral(int fold) {
#if FORMAT == INTEGER
  const element highest = (unit)-1 >> 1, lowest = ~highest;
#else
  const element highest = INFINITY, lowest = -highest;
#endif
  return (value)(fold == FOLD_MAX   ? lowest
                 : fold == FOLD_MIN ? highest
                                    : (element)(fold == FOLD_PRODUCT));
}

/* Each member gets the result for its whole line. */
SELDOM value fold_team(int fold, value x, local element *shared) {
#if ALONG && WIDE
  x = combine(fold, x, x.s89abcdef01234567);
  x = combine(fold, x, x.s45670123cdef89ab);
  x = combine(fold, x, x.s23016745ab89efcd);
  x = combine(fold, x, x.s1032547698badcfe);
#elif ALONG
  const int member = MEMBER;
  shared[member] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int left = STEP; left > 1; left = (left + 1) / 2) {
    if (member < left / 2) {
      shared[member] = combine(fold, shared[member], shared[member + (left + 1) / 2]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  x = shared[0];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return x;
}
