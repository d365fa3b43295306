#define ADD_AXIS(axis)                                                                             \
  if (axis < p.rank) {                                                                             \
    const long i = peel(&rest, p.shape[axis]);                                                     \
    to_at += i * p.to_strides[axis];                                                               \
    from_at += i * p.from_strides[axis];                                                           \
  }

KERNEL void copy_strided(BUFFER(to), BUFFER(from), strided_params p) {
  const long spans = pieces(p.shape[0], p.span);
  FOR_EACH_TASK(task, p.rows * spans) {
    long rest = task;
    const long begin = peel(&rest, spans) * p.span;
    const long count = WIDE ? least(p.span, p.shape[0] - begin) : 1;
    long to_at = begin * p.to_strides[0];
    long from_at = begin * p.from_strides[0];
    EACH_OUTER_AXIS(ADD_AXIS)
    global unit *to = AT(unit, to) + to_at;
    global const unit *from = AT(unit, from) + from_at;
    if (p.to_strides[0] == 1 && p.from_strides[0] == 1) {
      stream_run(to, from, count, p.streaming, spans > 1);
    } else {
      for (long i = 0; i < count; i++) {
        to[i * p.to_strides[0]] = from[i * p.from_strides[0]];
      }
    }
  }
  END_STREAMING();
}
