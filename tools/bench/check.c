/* Naive versions of the workloads, so that a fast wrong answer is never reported. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "numbers.h"
#include "primitives.h"

/* Each check returns the first wrong element, or one of these. */
enum { ALL_RIGHT = -1, NO_MEMORY = -2 };

typedef struct {
  int64_t outer, extent, inner;
} around_axis;

static around_axis split(const workload *w) {
  around_axis s = {1, w->shape[w->axis], 1};
  for (int i = 0; i < w->rank; i++) {
    s.outer *= i < w->axis ? w->shape[i] : 1;
    s.inner *= i > w->axis ? w->shape[i] : 1;
  }
  return s;
}

static int64_t check_flat(const job *j, const void *got) {
  const tenon_dtype dtype = j->load.dtype;
  for (int64_t i = 0, count = workload_count(&j->load); i < count; i++) {
    if (number_get(got, dtype, i) !=
        (j->load.op == FULL_SR ? WORKLOAD_FILL : number_get(j->data, dtype, i))) {
      return i;
    }
  }
  return ALL_RIGHT;
}

static int64_t check_stack(const job *j, const void *whole, const void *slices) {
  const around_axis s = split(&j->load);
  int64_t i = 0;
  for (int64_t row = 0; row < s.outer; row++) {
    for (int64_t k = 0; k < s.extent; k++) {
      for (int64_t column = 0; column < s.inner; column++, i++) {
        if (number_get(whole, j->load.dtype, i) !=
            number_get(slices, j->load.dtype, (k * s.outer + row) * s.inner + column)) {
          return i;
        }
      }
    }
  }
  return ALL_RIGHT;
}

/* By induction along the axis. The indices follow the values in `got`, perhaps unaligned. */
static int64_t check_cummax(const job *j, const char *got) {
  const around_axis s = split(&j->load);
  const tenon_dtype dtype = j->load.dtype;
  const char *indices = got + j->data_count * tenon_dtype_size(dtype);
  int64_t i = 0;
  for (int64_t slab = 0; slab < s.outer; slab++) {
    for (int64_t row = 0; row < s.extent; row++) {
      for (int64_t column = 0; column < s.inner; column++, i++) {
        const double x = number_get(j->data, dtype, i);
        const bool leads = row == 0 || x >= number_get(got, dtype, i - s.inner);
        const void *index = leads ? (const void *)&row : indices + (i - s.inner) * 8;
        if (number_get(got, dtype, i) != (leads ? x : number_get(got, dtype, i - s.inner)) ||
            memcmp(indices + i * 8, index, 8) != 0) {
          return i;
        }
      }
    }
  }
  return ALL_RIGHT;
}

/* Allows a hundred roundings' worth of the terms' magnitudes, and one rounding of the result. */
static bool sum_matches(double got, double sum, double magnitude, tenon_dtype dtype) {
  switch (dtype) {
  case TENON_UINT8: return got == (double)((int64_t)sum % 256);
  case TENON_FLOAT16: return fabs(got - sum) <= 6e-6 * magnitude + 0x1p-10 * fabs(sum) + 0x1p-24;
  default: return fabs(got - sum) <= (dtype == TENON_FLOAT32 ? 6e-6 : 1e-14) * magnitude;
  }
}

typedef struct {
  double sum, magnitude;
} total;

static void add_term(total *to, double term) {
  to->sum += term;
  to->magnitude += fabs(term);
}

/* From the end of the axis, since a forward scan's index is never past its own position. */
static int64_t check_cummax_grad(const job *j, const void *got) {
  const around_axis s = split(&j->load);
  total *totals = calloc((size_t)s.inner, sizeof *totals);
  int64_t wrong = totals ? ALL_RIGHT : NO_MEMORY;
  int64_t i = j->data_count - 1;
  for (int64_t slab = 0; slab < s.outer && wrong == ALL_RIGHT; slab++) {
    for (int64_t row = s.extent - 1; row >= 0; row--) {
      for (int64_t column = s.inner - 1; column >= 0; column--, i--) {
        total expected = {0, 0};
        add_term(&totals[column], number_get(j->data, j->load.dtype, i));
        if (j->indices[i] == row) {
          expected = totals[column];
          totals[column] = (total){0, 0};
        }
        if (!sum_matches(number_get(got, j->load.dtype, i), expected.sum, expected.magnitude,
                         j->load.dtype)) {
          wrong = i;
        }
      }
    }
  }
  free(totals);
  return wrong;
}

static int64_t position_read(int64_t position, int64_t n, int32_t mode) {
  const int64_t i = position - WORKLOAD_PAD;
  if (i >= 0 && i < n) {
    return i;
  }
  switch (mode) {
  case TENON_PAD_REFLECT: return i < 0 ? -i : 2 * (n - 1) - i;
  case TENON_PAD_REPLICATE: return i < 0 ? 0 : n - 1;
  case TENON_PAD_CIRCULAR: return (i + n) % n;
  default: return -1;
  }
}

/* For each element of one padded volume, the element of x's volume that it reads, or -1. */
static void map_volume(const workload *w, int64_t *map) {
  const int64_t *n = w->shape + (w->format == TENON_NCDHW ? 2 : 1);
  const int64_t channels = w->format == TENON_NCDHW ? 1 : w->shape[4];
  for (int64_t d = 0; d < n[0] + 2 * WORKLOAD_PAD; d++) {
    for (int64_t h = 0; h < n[1] + 2 * WORKLOAD_PAD; h++) {
      for (int64_t x = 0; x < n[2] + 2 * WORKLOAD_PAD; x++) {
        const int64_t from[] = {position_read(d, n[0], w->mode), position_read(h, n[1], w->mode),
                                position_read(x, n[2], w->mode)};
        const bool constant = from[0] < 0 || from[1] < 0 || from[2] < 0;
        for (int64_t c = 0; c < channels; c++) {
          *map++ = constant ? -1 : ((from[0] * n[1] + from[1]) * n[2] + from[2]) * channels + c;
        }
      }
    }
  }
}

static int64_t check_pad(const job *j, const void *got) {
  const workload *w = &j->load;
  workload padded = *w;
  workload_padded_shape(w, padded.shape);
  const int64_t volumes = w->shape[0] * (w->format == TENON_NCDHW ? w->shape[1] : 1);
  const int64_t in = workload_count(w) / volumes;
  const int64_t out = workload_count(&padded) / volumes;
  int64_t *map = calloc((size_t)out, sizeof *map);
  total *totals = calloc((size_t)in, sizeof *totals);
  int64_t wrong = map && totals ? ALL_RIGHT : NO_MEMORY;
  if (wrong == ALL_RIGHT) {
    map_volume(w, map);
  }
  for (int64_t v = 0; v < volumes && wrong == ALL_RIGHT; v++) {
    for (int64_t i = out - 1; i >= 0; i--) {
      if (w->op == PAD3D) {
        const double expected =
            map[i] < 0 ? WORKLOAD_FILL : number_get(j->data, w->dtype, v * in + map[i]);
        wrong = number_get(got, w->dtype, v * out + i) == expected ? wrong : v * out + i;
      } else if (map[i] >= 0) {
        add_term(&totals[map[i]], number_get(j->data, w->dtype, v * out + i));
      }
    }
    for (int64_t i = in - 1; w->op == PAD3D_GRAD && i >= 0; i--) {
      const double value = number_get(got, w->dtype, v * in + i);
      wrong = sum_matches(value, totals[i].sum, totals[i].magnitude, w->dtype) ? wrong : v * in + i;
      totals[i] = (total){0, 0};
    }
  }
  free(map);
  free(totals);
  return wrong;
}

static int64_t first_wrong(const job *j, const char *got) {
  switch (j->load.op) {
  case STACK: return check_stack(j, got, j->data);
  case STACK_GRAD: return check_stack(j, j->data, got);
  case CUMMAX: return check_cummax(j, got);
  case CUMMAX_GRAD: return check_cummax_grad(j, got);
  case PAD3D:
  case PAD3D_GRAD: return check_pad(j, got);
  case PRIMITIVE: return primitive_check(j, got);
  default: return check_flat(j, got);
  }
}

bool job_check(const job *j, const results *r, problem *why) {
  size_t bytes = 0;
  for (int64_t k = 0; k < r->count; k++) {
    bytes += tenon_tensor_bytes(r->tensors[k]);
  }
  if (bytes == 0 || bytes != (size_t)j->output_bytes) {
    return PROBLEM(why, "the result has %zu bytes, not %" PRId64, bytes, j->output_bytes);
  }
  char *got = host_buffer(bytes);
  if (!got) {
    return PROBLEM(why, "out of memory");
  }
  tenon_status status = TENON_OK;
  char *next = got;
  for (int64_t k = 0; k < r->count && !status; k++) {
    status = tenon_tensor_read(r->tensors[k], next, tenon_tensor_bytes(r->tensors[k]));
    next += tenon_tensor_bytes(r->tensors[k]);
  }
  const int64_t wrong = status ? ALL_RIGHT : first_wrong(j, got);
  free(got);
  if (status || wrong == NO_MEMORY) {
    return PROBLEM(why, "%s", status ? tenon_last_error() : "out of memory");
  }
  return wrong == ALL_RIGHT || PROBLEM(why, "element %" PRId64 " of the result is wrong", wrong);
}
