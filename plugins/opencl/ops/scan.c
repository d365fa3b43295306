#include "ops.h"

/* How a style cuts lines into chunks when there are too few lines to fill the device. */
typedef struct chunking {
  int64_t enough_tasks;
  int64_t shortest;
  int64_t most_chunks;
} chunking;

/* These do not depend on the device's size, so neither does the order of a sum. */
static const chunking wide_lines = {256, 16384, 256};
static const chunking wide_columns = {256, 1024, 256};
static const chunking item_per_column = {1 << 17, 64, 256};
static const chunking group_per_line = {1024, 4096, 1024};

enum {
  COALESCED_COLUMNS = 16, /* from here on, a work-item for each column reads whole lines */
  GROUP_EXTENT = 64,      /* a shorter line would leave most of a group idle */
  CLEARED_RUN = 256,      /* fewer adjacent totals would be mostly ragged ends */
  MOST_GROUPS = 1 << 21   /* of 1,024 work-items, within a 32-bit size_t */
};

static bool uses_groups(const tenon_context *ctx, const scan_plan *plan) {
  return !opencl_traits_of(ctx)->wide && plan->columns < COALESCED_COLUMNS &&
         plan->extent >= GROUP_EXTENT && plan->outer * plan->columns <= MOST_GROUPS;
}

/* `parts` is the columns in one element. With `enough_lines` tasks or more, lines stay whole. */
static scan_plan plan_scan(const tenon_context *ctx, const tenon_view *indices, int64_t axis,
                           int64_t parts, int64_t wide_tile, int64_t enough_lines) {
  const bool wide = opencl_traits_of(ctx)->wide;
  scan_plan plan = {.outer = tenon_view_span(indices, 0, axis),
                    .extent = tenon_view_span(indices, axis, axis + 1),
                    .columns = tenon_view_span(indices, axis + 1, indices->rank) * parts,
                    .tile = wide ? wide_tile : 1,
                    .long_indices = indices->dtype == TENON_INT64};
  plan.tiles = pieces(plan.columns, plan.tile);
  const chunking *rule = wide ? (plan.columns == 1 ? &wide_lines : &wide_columns)
                              : (uses_groups(ctx, &plan) ? &group_per_line : &item_per_column);
  const int64_t lines = plan.outer * plan.tiles;
  const int64_t wanted = lines >= enough_lines ? 1 : pieces(rule->enough_tasks, lines);
  plan.chunk = most(pieces(plan.extent, least(wanted, rule->most_chunks)), rule->shortest);
  plan.chunks = pieces(plan.extent, plan.chunk);
  return plan;
}

static int64_t task_count(const scan_plan *plan) {
  return plan->outer * plan->chunks * plan->tiles;
}

static int64_t partial_count(const scan_plan *plan) {
  return plan->outer * plan->chunks * plan->columns;
}

/* The bits of a float dtype's infinity; 0 for any other dtype. */
static int64_t infinity_of(tenon_dtype dtype) {
  switch (dtype) {
  case TENON_FLOAT16: return 0x7c00;
  case TENON_BFLOAT16: return 0x7f80;
  case TENON_FLOAT32: return 0x7f800000;
  case TENON_FLOAT64: return INT64_C(0x7ff0000000000000);
  default: return 0;
  }
}

static tenon_status scan(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out,
                         bool minimum) {
  const opencl_traits *traits = opencl_traits_of(ctx);
  const tenon_view *x = in[TENON_SCAN_X].as.tensor, *indices = out[1].as.tensor;
  const int64_t infinity = infinity_of(x->dtype);
  const int64_t sign_flip = x->dtype == TENON_UINT8 || x->dtype == TENON_BOOL ? 0x80 : 0;
  /* Chunks cost a second read of x, which a CPU should pay only to keep its cores busy. */
  const int64_t enough_lines = traits->wide ? 2 * (int64_t)traits->compute_units : INT64_MAX;
  scan_params params = {
      .plan = plan_scan(ctx, indices, in[TENON_SCAN_AXIS].as.integer, 1, COLUMN_TILE, enough_lines),
      .streaming = opencl_streams(ctx, tenon_view_bytes(x) + tenon_view_bytes(indices)),
      .is_bool = x->dtype == TENON_BOOL,
      .float_mask = infinity ? -1 : 0,
      .flip = minimum ? ~sign_flip : sign_flip,
      .infinity = infinity ? infinity : INT64_MAX >> (64 - tenon_dtype_bits(x->dtype))};
  tenon_memory buffers[] = {out[0].as.tensor->memory, indices->memory, x->memory, {0}};
  const bool groups = uses_groups(ctx, &params.plan);
  opencl_launch launch = {groups ? PROGRAM_SCAN_GROUP : PROGRAM_SCAN,
                          opencl_unit_dividing(tenon_dtype_size(x->dtype)),
                          LAUNCH_ARGUMENTS(buffers, params), .group_per_task = groups};
  scan_plan writing = params.plan;
  params.joined = 1;
  if (traits->wide) {
    /* Nothing follows a line's last chunk, so only the others are read twice. A CPU makes that
     * one long, by writing in one chunk for each core. */
    params.joined = pieces(writing.chunks, traits->compute_units);
    writing.chunk *= params.joined;
    writing.chunks = pieces(writing.chunks, params.joined);
    params.plan.chunks = (writing.chunks - 1) * params.joined;
  }
  params.partials = params.plan.chunks;
  if (writing.chunks > 1) {
    TRY(ctx->host->scratch(ctx, partial_count(&params.plan) * sizeof(int64_t), &buffers[3]));
    params.plan.phase = SCAN_REDUCE;
    launch.tasks = task_count(&params.plan);
    TRY(opencl_run(ctx, &launch));
  }
  params.plan = writing;
  params.plan.phase = SCAN_WRITE;
  launch.tasks = task_count(&writing);
  return opencl_run(ctx, &launch);
}

KERNEL(cummax) { return scan(ctx, in, out, false); }
KERNEL(cummin) { return scan(ctx, in, out, true); }

static tenon_status scan_grad(tenon_context *ctx, const tenon_arg *in, const tenon_view *x_grad,
                              const char *op) {
  const tenon_view *indices = in[TENON_SCAN_GRAD_INDICES].as.tensor;
  const bool is_complex = opencl_is_complex(x_grad->dtype);
  const opencl_unit unit = opencl_unit_summing(x_grad->dtype);
  const bool narrow = unit == UNIT_FLOAT16 || unit == UNIT_BFLOAT16;
  scan_grad_params params = {.plan = plan_scan(ctx, indices, in[TENON_SCAN_GRAD_AXIS].as.integer,
                                               is_complex ? 2 : 1, GRAD_COLUMN_TILE, INT64_MAX),
                             .index_shift = is_complex};
  scan_plan *plan = &params.plan;

  tenon_memory totals = x_grad->memory, spills = {0};
  const uint64_t total_bytes = narrow ? x_grad->count * sizeof(float) : tenon_view_bytes(x_grad);
  if (narrow) {
    TRY(ctx->host->scratch(ctx, total_bytes, &totals));
  }
  params.clears = opencl_streams(ctx, total_bytes) &&
                  (plan->columns == 1 ? plan->extent : plan->columns) >= CLEARED_RUN;
  if (!params.clears) {
    TRY(opencl_zero(ctx, totals, total_bytes));
  }
  if (plan->chunks > 1) {
    const uint64_t spill_bytes = partial_count(plan) * SCAN_SPILL_BYTES;
    TRY(ctx->host->scratch(ctx, spill_bytes, &spills));
    TRY(opencl_zero(ctx, spills, spill_bytes));
  }
  const tenon_memory buffers[] = {x_grad->memory, totals,
                                  in[TENON_SCAN_GRAD_OUT_GRAD].as.tensor->memory, indices->memory,
                                  spills};
  const bool groups = uses_groups(ctx, plan);
  opencl_launch launch = {
      groups ? PROGRAM_SCAN_GRAD_GROUP : PROGRAM_SCAN_GRAD,
      unit,
      LAUNCH_ARGUMENTS(buffers, params),
      .tasks = task_count(plan),
      .group_per_task = groups,
      .indices = {op, "indices", "an index must be at least 0 and below the extent of the axis"}};
  plan->phase = SCAN_GRAD_ADD;
  TRY(opencl_run(ctx, &launch));

  launch.program = PROGRAM_SCAN_GRAD;
  launch.group_per_task = false;
  if (plan->chunks > 1) {
    plan->phase = SCAN_GRAD_MERGE;
    launch.tasks = plan->outer * plan->columns;
    TRY(opencl_run(ctx, &launch));
  }
  if (narrow) {
    plan->phase = SCAN_GRAD_NARROW;
    launch.tasks = pieces(x_grad->count, opencl_span(ctx, unit, TASK_BYTES));
    TRY(opencl_run(ctx, &launch));
  }
  return TENON_OK;
}

KERNEL(cummax_grad) { return scan_grad(ctx, in, out->as.tensor, "cummax_grad"); }
KERNEL(cummin_grad) { return scan_grad(ctx, in, out->as.tensor, "cummin_grad"); }

KERNELS(scan, {.op = "cummax", ORDERED, cummax}, {.op = "cummin", ORDERED, cummin},
        {.flags = COMPUTES, "cummax_grad", TENON_NUMBERS, cummax_grad},
        {.flags = COMPUTES, "cummin_grad", TENON_NUMBERS, cummin_grad});
