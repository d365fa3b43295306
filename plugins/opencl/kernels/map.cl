/* Any elementwise op of up to three operands. */

#define NUMBER(k) number_of(p.operands[k].dtype, p.operands[k].number)
#define FETCH(name, k)                                                                             \
  if (!p.operands[k].is_number && (i == 0 || INNER(k) != 0)) {                                     \
    name = load(AT(uchar, name), p.operands[k].dtype, s.at[k] + i * INNER(k), INNER(k), count);    \
  }

KERNEL void map(BUFFER(out), BUFFER(x), BUFFER(y), BUFFER(z), map_params p) {
  value x = NUMBER(1), y = NUMBER(2), z = NUMBER(3);
  FOR_EACH_TASK(task, p.walk.tasks) {
    const stretch s = locate(&p.walk, task);
    for (long i = 0; i < s.count; i += WIDTH) {
      const int count = least(WIDTH, s.count - i);
      FETCH(x, 1)
      FETCH(y, 2)
      FETCH(z, 3)
      store(AT(uchar, out), p.operands[0].dtype, s.at[0] + i * INNER(0), INNER(0), count,
            apply(&p, x, y, z));
    }
  }
}
