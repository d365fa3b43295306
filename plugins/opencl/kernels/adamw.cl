#define READ(name, k) load(AT(uchar, name), p.dtype, s.at[k] + i * INNER(k), INNER(k), count)
#define WRITE(name, k, x)                                                                          \
  store(AT(uchar, name), p.dtype, s.at[k] + i * INNER(k), INNER(k), count, x)

KERNEL void adamw(BUFFER(param_out), BUFFER(first_out), BUFFER(second_out), BUFFER(param),
                  BUFFER(grad), BUFFER(first), BUFFER(second), adamw_params p) {
  FOR_EACH_TASK(task, p.walk.tasks) {
    const stretch s = locate(&p.walk, task);
    for (long i = 0; i < s.count; i += WIDTH) {
      const int count = least(WIDTH, s.count - i);
      const value param = READ(param, 3), grad = READ(grad, 4);
      const value first = READ(first, 5) * real_of(p.beta1) + grad * real_of(p.rest1);
      const value second = READ(second, 6) * real_of(p.beta2) + grad * grad * real_of(p.rest2);
      const value change = first / (sqrt(second) * real_of(p.root_factor) + real_of(p.epsilon));
      WRITE(param_out, 0, param * real_of(p.decay) - change * real_of(p.rate));
      WRITE(first_out, 1, first);
      WRITE(second_out, 2, second);
    }
  }
}
