#include <float.h>
#include <math.h>
#include <string.h>

#include "ops.h"

static tenon_status upload(tenon_context *ctx, const int64_t *items, int64_t count,
                           tenon_memory *out_memory) {
  TRY(ctx->host->scratch(ctx, count * sizeof *items, out_memory));
  return ctx->host->write(ctx, *out_memory, items, count * sizeof *items);
}

/* Fills in the rest of `params`, whose `count` is the rows of `to`. */
static tenon_status gather(tenon_context *ctx, const tenon_view *to, const tenon_view *table,
                           tenon_memory ids, gather_params params) {
  const opencl_unit unit = opencl_table_unit(table, to->memory.offset);
  params.width = tenon_view_bytes(to) / params.count / opencl_units[unit].bytes;
  params.span = opencl_span(ctx, unit, TASK_BYTES);
  params.table = opencl_table_layout(table, unit);
  const tenon_memory buffers[] = {to->memory, opencl_memory_of(table), ids};
  return opencl_run(
      ctx, &(opencl_launch){
               PROGRAM_GATHER, unit, LAUNCH_ARGUMENTS(buffers, params),
               .tasks = params.count * pieces(params.width, params.span),
               .indices = {"embedding", "ids",
                           "an id must be at least 0 and below the number of rows of weight"}});
}

KERNEL(embedding) {
  const tenon_view *ids = in[TENON_EMBEDDING_IDS].as.tensor;
  const tenon_view *weight = in[TENON_EMBEDDING_WEIGHT].as.tensor;
  tenon_memory list = {0};
  TRY(opencl_contiguous(ctx, ids, &list));
  return gather(ctx, out->as.tensor, weight, list,
                (gather_params){.count = ids->count,
                                .height = weight->shape[0],
                                .padding = in[TENON_EMBEDDING_PADDING_IDX].as.integer,
                                .long_ids = ids->dtype == TENON_INT64});
}

KERNEL(embedding_sparse_grad) {
  const tenon_rows_view *grad = out->as.rows;
  const tenon_memory out_grad = in[TENON_EMBEDDING_GRAD_OUT_GRAD].as.tensor->memory;
  const int64_t padding = in[TENON_EMBEDDING_GRAD_PADDING_IDX].as.integer;
  if (padding < 0) {
    return opencl_copy(ctx, grad->value->memory, out_grad, tenon_view_bytes(grad->value));
  }
  tenon_memory ids = {0};
  TRY(upload(ctx, grad->rows, grad->row_count, &ids));
  tenon_view table = *grad->value;
  table.memory = out_grad;
  return gather(ctx, grad->value, &table, ids,
                (gather_params){.count = grad->row_count,
                                .height = grad->height,
                                .padding = padding,
                                .long_ids = true,
                                .same_row = true});
}

/* Fills in the rest of `params`. The value of `x` is not empty. */
static tenon_status sum_groups(tenon_context *ctx, const tenon_view *to, const tenon_rows_view *x,
                               sparse_params params) {
  const opencl_unit unit = opencl_unit_summing(x->value->dtype);
  params.groups = x->group_count;
  params.width = tenon_view_bytes(x->value) / x->row_count / opencl_units[unit].bytes;
  params.span = opencl_span(ctx, unit, TASK_BYTES);
  params.is_complex = opencl_is_complex(x->value->dtype);
  params.table = opencl_table_layout(to, unit);
  tenon_memory buffers[] = {to->memory, x->value->memory, {0}, {0}, {0}};
  if (params.update) {
    TRY(upload(ctx, x->group_rows, x->group_count, &buffers[2]));
  }
  TRY(upload(ctx, x->group_starts, x->group_count + 1, &buffers[3]));
  TRY(upload(ctx, x->order, x->row_count, &buffers[4]));
  return opencl_run(ctx,
                    &(opencl_launch){PROGRAM_SPARSE, unit, LAUNCH_ARGUMENTS(buffers, params),
                                     .tasks = params.groups * pieces(params.width, params.span)});
}

KERNEL(merge_selected_rows) {
  return sum_groups(ctx, out->as.rows->value, in[TENON_MERGE_X].as.rows, (sparse_params){0});
}

static double rate_part(const tenon_scalar *rate, int part) {
  return part == 0 || rate->dtype == TENON_COMPLEX128 ? rate->as.complex128[part] : 0;
}

/* One part of the rate, as sparse_params holds it. */
static int64_t rate_bits(const tenon_context *ctx, const tenon_scalar *rate, int part) {
  const double exact = rate_part(rate, part);
  const float near = (float)exact;
  const float pair[2] = {near, isfinite(near) ? (float)(exact - near) : 0};
  int64_t bits = 0;
  memcpy(&bits, opencl_traits_of(ctx)->fp64 ? (const void *)&exact : pair, sizeof bits);
  return bits;
}

static tenon_status sgd_supports(tenon_context *ctx, const tenon_arg *in) {
  const tenon_scalar *rate = &in[TENON_SGD_LEARNING_RATE].as.scalar;
  if (opencl_traits_of(ctx)->fp64 || rate->dtype == TENON_INT64) {
    return TENON_OK;
  }
  for (int part = 0; part < 2; part++) {
    const double exact = rate_part(rate, part);
    if ((float)exact != exact && (fabs(exact) < 0x1p-102 || fabs(exact) > FLT_MAX)) {
      return tenon_fail(ctx, TENON_UNSUPPORTED,
                        "learning_rate holds %g, but with no fp64 it must be a float32 or have a "
                        "magnitude from 2e-31 to 3e38",
                        exact);
    }
  }
  return TENON_OK;
}

static tenon_status update_rows(tenon_context *ctx, const tenon_arg *in, const tenon_view *table) {
  const tenon_scalar *rate = &in[TENON_SGD_LEARNING_RATE].as.scalar;
  const tenon_rows_view *grad = in[TENON_SGD_GRAD].as.rows;
  if (grad->row_count == 0) {
    return TENON_OK;
  }
  sparse_params params = {.update = true, .rate_real = rate->as.int64};
  if (rate->dtype != TENON_INT64) {
    params.rate_real = rate_bits(ctx, rate, 0);
    params.rate_imaginary = rate_bits(ctx, rate, 1);
  }
  return sum_groups(ctx, table, grad, params);
}

KERNEL(sgd) {
  const tenon_view *param = in[TENON_SGD_PARAM].as.tensor, *param_out = out->as.tensor;
  if (!tenon_is_in_place(param_out, param)) {
    TRY(opencl_copy(ctx, param_out->memory, param->memory, tenon_view_bytes(param)));
  }
  return update_rows(ctx, in, param_out);
}

KERNEL(sgd_views) {
  const tenon_view *param = in[TENON_SGD_PARAM].as.tensor, *param_out = out->as.tensor;
  if (!tenon_is_in_place(param_out, param)) {
    TRY(opencl_copy_strided(ctx, param_out, param));
  }
  return update_rows(ctx, in, param_out);
}

KERNELS(sparse, {.op = "embedding", ANY_DTYPE, embedding},
        {.op = "embedding", ANY_DTYPE, embedding, .layout = TENON_LAYOUT_STRIDED},
        {.op = "embedding_sparse_grad", TENON_NUMBERS, embedding_sparse_grad},
        {.flags = COMPUTES, "merge_selected_rows", TENON_NUMBERS, merge_selected_rows},
        {.flags = COMPUTES, "sgd_dense_param_sparse_grad", TENON_NUMBERS, sgd, sgd_supports},
        {.flags = COMPUTES,
         "sgd_dense_param_sparse_grad",
         TENON_NUMBERS,
         sgd_views,
         sgd_supports,
         .layout = TENON_LAYOUT_VIEWS});
