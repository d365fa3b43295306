/* A copy that is dense along `columns` in `to`, and along `rows` in `from`. Squares pass through
 * local memory, so that both sides are taken in their own order. */

enum { SIDE = TRANSPOSE_SIDE, PITCH = SIDE + 1 }; /* odd: a column falls in different banks */

#if WIDE
#define FOR_EACH_CELL(outer, outers, inner, inners)                                                \
  for (int outer = 0; outer < outers; outer++)                                                     \
    for (int inner = 0; inner < inners; inner++)
#else
#define FOR_EACH_CELL(outer, outers, inner, inners)                                                \
  for (uint cell = get_local_id(0), outer, inner;                                                  \
       outer = cell / SIDE, inner = cell % SIDE, outer < outers; cell += get_local_size(0))        \
    if (inner < inners)
#endif

KERNEL void transpose(BUFFER(to), BUFFER(from), transpose_params p) {
  local unit square[SIDE * PITCH];
  const long across = pieces(p.columns.extent, SIDE), down = pieces(p.rows.extent, SIDE);
  FOR_EACH_GROUP_TASK(task, p.walk.tasks * across * down) {
    long batch = task;
    const long first = peel(&batch, across) * SIDE, top = peel(&batch, down) * SIDE;
    const int columns = least(p.columns.extent - first, SIDE);
    const int rows = least(p.rows.extent - top, SIDE);
    stretch s = locate(&p.walk, batch);
    advance(&s, &p.columns, first);
    advance(&s, &p.rows, top);
    FOR_EACH_CELL(column, columns, row, rows) {
      square[column * PITCH + row] = AT(unit, from)[s.at[1] + column * p.columns.strides[1] + row];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_CELL(row, rows, column, columns) {
      AT(unit, to)[s.at[0] + row * p.rows.strides[0] + column] = square[column * PITCH + row];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
