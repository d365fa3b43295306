#include "map.h"
#include "maths.h"

typedef struct {
  double beta1, beta2, epsilon;
  double decay, rate, correction; /* the factors of param, of the first moment, and of the root */
} adamw_step;

#define UPDATE(T)                                                                                  \
  static void update_##T(void *const *out, const void *const *in, const void *settings,            \
                         int64_t count) {                                                          \
    typedef T real;                                                                                \
    const adamw_step *step = settings;                                                             \
    const real beta1 = (real)step->beta1, rest1 = (real)(1 - step->beta1);                         \
    const real beta2 = (real)step->beta2, rest2 = (real)(1 - step->beta2);                         \
    const real decay = (real)step->decay, rate = (real)step->rate;                                 \
    const real correction = (real)step->correction, epsilon = (real)step->epsilon;                 \
    const real *params = in[0], *grads = in[1], *firsts = in[2], *seconds = in[3];                 \
    real *new_params = out[0], *new_firsts = out[1], *new_seconds = out[2];                        \
    EACH_IN_GROUPS(count) {                                                                        \
      const real first = beta1 * firsts[AT] + rest1 * grads[AT];                                   \
      const real second = beta2 * seconds[AT] + rest2 * (grads[AT] * grads[AT]);                   \
      new_params[AT] = params[AT] * decay - first / (sqrt(second) * correction + epsilon) * rate;  \
      new_firsts[AT] = first;                                                                      \
      new_seconds[AT] = second;                                                                    \
    }                                                                                              \
  }

UPDATE(f32)
UPDATE(f64)

KERNEL(adamw) {
  const double rate = in[TENON_ADAMW_LEARNING_RATE].as.scalar.as.float64;
  const double beta1 = in[TENON_ADAMW_BETA1].as.scalar.as.float64;
  const double beta2 = in[TENON_ADAMW_BETA2].as.scalar.as.float64;
  const double number = (double)in[TENON_ADAMW_STEP].as.integer;
  const adamw_step step = {beta1,
                           beta2,
                           in[TENON_ADAMW_EPSILON].as.scalar.as.float64,
                           1 - rate * in[TENON_ADAMW_WEIGHT_DECAY].as.scalar.as.float64,
                           rate / (1 - pow(beta1, number)),
                           1 / sqrt(1 - pow(beta2, number))};
  const tenon_dtype as = compute_dtype_of(out[0].as.tensor->dtype);
  map_job job;
  map_start(&job, as == TENON_FLOAT32 ? update_f32 : update_f64, out[0].as.tensor, as);
  map_add_output(&job, out[1].as.tensor, as);
  map_add_output(&job, out[2].as.tensor, as);
  for (int i = TENON_ADAMW_PARAM; i <= TENON_ADAMW_MOMENT2; i++) {
    map_add_input(&job, &in[i], as);
  }
  job.settings = &step;
  map_run(ctx->plugin_state, &job, 16);
  return TENON_OK;
}

KERNELS(adamw, {.op = "adamw", TENON_FLOATS, adamw, VIEWS});
