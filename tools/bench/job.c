#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "numbers.h"
#include "primitives.h"

/* Larger inputs go round the noise again. */
enum { NOISE_LENGTH = 1 << 25 };

static float uniform_at(uint64_t i) { return (float)((number_hash(i) >> 40) + 1) * 0x1p-24F; }

static bool draw_noise(testbed *s, int64_t count) {
  s->noise = s->noise ? s->noise : host_buffer(NOISE_LENGTH * sizeof *s->noise);
  for (; s->noise && s->drawn < count && s->drawn < NOISE_LENGTH; s->drawn += 2) {
    const float radius = sqrtf(-2 * logf(uniform_at((uint64_t)s->drawn)));
    const float angle = 6.2831853F * uniform_at((uint64_t)s->drawn + 1);
    s->noise[s->drawn] = radius * cosf(angle);
    s->noise[s->drawn + 1] = radius * sinf(angle);
  }
  return s->noise != NULL;
}

static void write_noise(const job *j, bool walks) {
  const workload *w = &j->load;
  for (int64_t i = 0; i < j->data_count; i++) {
    number_set(j->data, w->dtype, i, j->on->noise[i % NOISE_LENGTH]);
  }
  const int64_t extent = w->shape[w->axis];
  const int64_t inner = w->axis + 1 < w->rank ? w->shape[w->axis + 1] : 1;
  for (int64_t slab = 0; walks && slab < j->data_count; slab += extent * inner) {
    for (int64_t i = slab + inner; i < slab + extent * inner; i++) {
      ((float *)j->data)[i] += ((float *)j->data)[i - inner];
    }
  }
}

static tenon_status upload(const job *j, int64_t first, int32_t rank, const int64_t *shape,
                           int64_t count, tenon_tensor **out_tensor) {
  const size_t size = tenon_dtype_size(j->load.dtype);
  const int64_t length = j->load.offset + count;
  tenon_tensor *allocation = NULL;
  tenon_status status = tenon_tensor_create(j->on->device, j->load.dtype, 1, &length, &allocation);
  status = status ? status
                  : tenon_tensor_view(allocation, j->load.offset, rank, shape, NULL, out_tensor);
  tenon_tensor_release(allocation);
  return status ? status
                : tenon_tensor_write(*out_tensor, (char *)j->data + first * size, count * size);
}

/* Runs the forward op, and keeps its indices. */
static tenon_status make_indices(job *j) {
  const workload *w = &j->load;
  tenon_tensor *x = NULL;
  tenon_tensor *out = NULL;
  write_noise(j, w->walks);
  tenon_status status = upload(j, 0, w->rank, w->shape, j->data_count, &x);
  status =
      status ? status
             : tenon_cummax(j->on->runtime, x, w->axis, TENON_INT64, &out, &j->index_tensor, NULL);
  tenon_tensor_release(x);
  tenon_tensor_release(out);
  return status
             ? status
             : tenon_tensor_read(j->index_tensor, j->indices, tenon_tensor_bytes(j->index_tensor));
}

static tenon_status make_inputs(job *j, const int64_t *padded) {
  const workload *w = &j->load;
  tenon_status status = tenon_tensor_shape_only(w->dtype, w->rank, w->shape, &j->x);
  status = status || w->op != CUMMAX_GRAD ? status : make_indices(j);
  if (status || w->op == FULL_SR) {
    return status;
  }
  write_noise(j, w->walks && w->op == CUMMAX);
  int32_t rank = 0;
  int64_t shape[5];
  for (int i = 0; i < w->rank; i++) {
    if (w->op != STACK || i != w->axis) {
      shape[rank++] = w->op == PAD3D_GRAD ? padded[i] : w->shape[i];
    }
  }
  j->input_count = w->op == STACK ? w->shape[w->axis] : 1;
  const int64_t count = j->data_count / j->input_count;
  for (int64_t k = 0; k < j->input_count && !status; k++) {
    status = w->op == FLATTEN_GRAD ? upload(j, 0, 1, &count, count, &j->inputs[k])
                                   : upload(j, k * count, rank, shape, count, &j->inputs[k]);
  }
  return status;
}

static bool open_standard(job *j, problem *why) {
  const workload *load = &j->load;
  const workload_op op = load->op;
  const int64_t size = (int64_t)tenon_dtype_size(load->dtype);
  const int64_t count = workload_count(load);
  workload padded = *load;
  workload_padded_shape(load, padded.shape);
  const int64_t index_bytes = count * (int64_t)sizeof(int64_t);

  j->only_writes = op == FULL_SR;
  j->data_count = op == FULL_SR ? 0 : op == PAD3D_GRAD ? workload_count(&padded) : count;
  j->output_bytes =
      (op == PAD3D ? workload_count(&padded) : count) * size + (op == CUMMAX ? index_bytes : 0);
  const bool only_crops = op == PAD3D_GRAD && load->mode == TENON_PAD_CONSTANT;
  j->bytes = j->output_bytes + (only_crops ? count : j->data_count) * size +
             (op == CUMMAX_GRAD ? index_bytes : 0);

  j->data = host_buffer((size_t)(j->data_count * size));
  j->indices = host_buffer(op == CUMMAX_GRAD ? (size_t)index_bytes : 0);
  if (!j->data || !j->indices || !draw_noise(j->on, j->data_count)) {
    return PROBLEM(why, "out of memory");
  }
  return !make_inputs(j, padded.shape) || PROBLEM(why, "%s", tenon_last_error());
}

static size_t ceiling_bytes(const job *j) {
  return (size_t)(j->only_writes ? j->bytes : j->bytes / 2);
}

bool job_open(job *j, testbed *on, const workload *load, problem *why) {
  *j = (job){.on = on, .load = *load};
  if (!(load->op == PRIMITIVE ? primitive_open(j, why) : open_standard(j, why))) {
    return false;
  }
  j->repeats = load->op == PRIMITIVE ? 1 : (int)(1 + (16 << 20) / j->bytes);
  return on->limit->reserve(on->limit, ceiling_bytes(j), why);
}

void job_close(job *j) {
  for (int64_t k = 0; k < j->input_count; k++) {
    tenon_tensor_release(j->inputs[k]);
  }
  for (size_t k = 0; k < j->argument_count; k++) {
    tenon_value_release(&j->arguments[k]);
  }
  tenon_tensor_release(j->x);
  tenon_tensor_release(j->index_tensor);
  free(j->data);
  free(j->indices);
}

static tenon_status call_stack_grad(job *j, results *r) {
  tenon_list slices = {NULL, 0};
  const tenon_status status =
      tenon_stack_grad(j->on->runtime, j->inputs[0], j->load.axis, &slices, NULL);
  for (r->count = 0; r->count < slices.count; r->count++) {
    r->tensors[r->count] = tenon_tensor_retain(slices.items[r->count]);
  }
  tenon_list_release(&slices);
  return status;
}

static tenon_status call_full_sr(job *j, results *r) {
  const workload *w = &j->load;
  tenon_selected_rows *rows = NULL;
  const tenon_status status = tenon_full_sr(j->on->runtime, w->rank, w->shape,
                                            tenon_scalar_int(WORKLOAD_FILL), w->dtype, &rows, NULL);
  r->tensors[0] = rows ? tenon_tensor_retain(tenon_selected_rows_value(rows)) : NULL;
  tenon_selected_rows_release(rows);
  return status;
}

static tenon_status call(job *j, results *r) {
  static const int64_t pads[6] = {WORKLOAD_PAD, WORKLOAD_PAD, WORKLOAD_PAD,
                                  WORKLOAD_PAD, WORKLOAD_PAD, WORKLOAD_PAD};
  const workload *w = &j->load;
  tenon_runtime *runtime = j->on->runtime;
  tenon_tensor *input = j->inputs[0];
  tenon_tensor **out = r->tensors;
  switch (w->op) {
  case FLATTEN_GRAD: return tenon_flatten_grad(runtime, j->x, input, out, NULL);
  case STACK:
    return tenon_stack(runtime, (tenon_list){j->inputs, j->input_count}, w->axis, out, NULL);
  case STACK_GRAD: return call_stack_grad(j, r);
  case CUMMAX: return tenon_cummax(runtime, input, w->axis, TENON_INT64, out, out + 1, NULL);
  case CUMMAX_GRAD:
    return tenon_cummax_grad(runtime, j->x, j->index_tensor, input, w->axis, out, NULL);
  case PAD3D:
    return tenon_pad3d(runtime, input, pads, w->mode, tenon_scalar_int(WORKLOAD_FILL), w->format,
                       out, NULL);
  case PAD3D_GRAD:
    return tenon_pad3d_grad(runtime, j->x, input, pads, w->mode, w->format, out, NULL);
  case PRIMITIVE: return primitive_call(j, r);
  default: return call_full_sr(j, r);
  }
}

bool job_call(job *j, results *out_results, problem *why) {
  out_results->tensors[0] = out_results->tensors[1] = NULL;
  out_results->count = j->load.op == CUMMAX ? 2 : 1;
  if (call(j, out_results) || tenon_device_wait(j->on->device)) {
    problem_describe(why, "%s", tenon_last_error());
    results_release(out_results);
    return false;
  }
  return true;
}

void results_release(results *r) {
  while (r->count) {
    tenon_tensor_release(r->tensors[--r->count]);
  }
}

bool job_time(job *j, double *out_seconds, problem *why) {
  const double start = tn_seconds();
  for (int i = 0; i < j->repeats; i++) {
    results r;
    if (!job_call(j, &r, why)) {
      return false;
    }
    results_release(&r);
  }
  *out_seconds = (tn_seconds() - start) / j->repeats;
  return true;
}

bool job_time_ceiling(job *j, int method, double *out_seconds, problem *why) {
  ceiling *limit = j->on->limit;
  const double start = tn_seconds();
  for (int i = 0; i < j->repeats; i++) {
    if (!limit->run(limit, j->only_writes, method, ceiling_bytes(j), why)) {
      return false;
    }
  }
  *out_seconds = (tn_seconds() - start) / j->repeats;
  return true;
}

const char *const *job_ceiling_methods(const job *j) {
  return j->only_writes ? j->on->limit->fills : j->on->limit->copies;
}
