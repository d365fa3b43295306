/* The elementwise ops that do no arithmetic: cast, where, and full into a view. */
#include "map.h"

KERNEL(cast) {
  copy_view(ctx->plugin_state, out[0].as.tensor, in[TENON_CAST_X].as.tensor);
  return TENON_OK;
}

KERNEL(full) {
  const tenon_view *to = out[0].as.tensor;
  map_job job;
  map_start(&job, NULL, to, to->dtype);
  if (is_dense(&job.outputs[0].axes)) {
    fill_on_threads(ctx->plugin_state, data_of(to),
                    pattern_of(in[TENON_FULL_VALUE].as.scalar.as.bytes, size_of(to)), bytes_of(to));
    return TENON_OK;
  }
  map_add_input(&job, &in[TENON_FULL_VALUE], to->dtype);
  map_run(ctx->plugin_state, &job, 0);
  return TENON_OK;
}

#define WHERE(name, T, parts)                                                                      \
  static void name(void *const *out, const void *const *in, const void *settings, int64_t count) { \
    (void)settings;                                                                                \
    const uint8_t *conditions = in[0];                                                             \
    typedef T word;                                                                                \
    const word *xs = in[1], *ys = in[2];                                                           \
    word *results = out[0];                                                                        \
    EACH_IN_WHOLE_GROUPS((parts)*whole_groups(count)) {                                            \
      const T x = xs[i], y = ys[i];                                                                \
      results[i] = conditions[i / (parts)] ? x : y;                                                \
    }                                                                                              \
  }

WHERE(where_1, uint8_t, 1)
WHERE(where_2, uint16_t, 1)
WHERE(where_4, uint32_t, 1)
WHERE(where_8, uint64_t, 1)
WHERE(where_16, uint64_t, 2)

KERNEL(where) {
  static map_loop *const loops[] = {where_1, where_2, where_4, where_8, where_16};
  const tenon_view *to = out[0].as.tensor;
  map_job job;
  map_start(&job, loops[__builtin_ctzll(size_of(to))], to, to->dtype);
  map_add_input(&job, &in[TENON_WHERE_CONDITION], TENON_BOOL);
  map_add_input(&job, &in[TENON_WHERE_X], to->dtype);
  map_add_input(&job, &in[TENON_WHERE_Y], to->dtype);
  map_run(ctx->plugin_state, &job, 0);
  return TENON_OK;
}

KERNELS(select, {.op = "cast", MOVED_DTYPES, cast, VIEWS},
        {.op = "full", MOVED_DTYPES, full, VIEWS}, {.op = "where", MOVED_DTYPES, where, VIEWS});
