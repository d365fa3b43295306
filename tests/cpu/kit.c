#include "kit.h"

#include <math.h>
#include <stdlib.h>

#include "conform/ops/ops.h"
#include "conform/worker/binding.h"

enum { SMALL = 13000 }; /* elements */

static void must(bool holds, const char *label, const char *what) {
  if (!holds) {
    case_failed(label, what);
  }
}

static tenon_device *device_of(const tally *so_far) {
  tenon_device *device = NULL;
  if (tenon_device_get(so_far->runtime, so_far->device, &device)) {
    case_failed("the device", tenon_last_error());
  }
  return device;
}

/* NULL unless the dtype is chosen and the device has its kernel. */
static const tenon_op *chosen_op(const tally *so_far, const char *name, tenon_dtype dtype) {
  char list[256], word[32];
  snprintf(list, sizeof list, ",%s,", so_far->dtypes ? so_far->dtypes : tenon_dtype_name(dtype));
  snprintf(word, sizeof word, ",%s,", tenon_dtype_name(dtype));
  const tenon_op *op = NULL;
  must(!tenon_op_find(so_far->runtime, name, &op), name, "there is no such op");
  const bool chosen = strstr(list, word) && kit_op_find(name, dtype);
  return chosen && tenon_device_kernel(op, device_of(so_far), dtype) ? op : NULL;
}

/* CPUs differ in the NaN that an invalid sum gives, so all NaNs count as one. */
static void digest_sums(tally *so_far, const kit_piece *piece) {
  const kit_tensor *result = piece->result;
  for (int64_t i = 0; result && result->rules && i < piece->period * result->format.parts; i++) {
    const uint64_t bits = kit_load(piece->after, result->format.bytes, i);
    const uint64_t word = isnan(kit_to_double(&result->format, bits)) ? UINT64_MAX : bits;
    so_far->digest = (so_far->digest ^ so_far->digest >> 29 ^ word) * 0x9e3779b97f4a7c15U;
  }
}

static void check(tally *so_far, const tenon_op *op, kit_case test) {
  static uint8_t buffers[2 * KIT_CHUNK];
  /* Inputs touch an end of their memory, where a simulator sees a read that goes too far. */
  test.edge = test.edge ? test.edge : KIT_EDGE_END;
  /* An update first copies its parameter, and Oclgrind takes what was copied into the middle of a
   * buffer for uninitialised. */
  if (strcmp(test.op, "sgd_dense_param_sparse_grad") == 0 && !test.in_place) {
    test.edge = KIT_EDGE_START;
  }
  /* It says the same of an input that shares its buffer with other operands. */
  if (getenv("OCLGRIND_UNINITIALIZED")) {
    test.together = test.skip = 0;
  }
  const kit_case_line label = kit_case_format(&test);
  kit_call call;
  kit_binding binding;
  kit_verdict verdict = {0};
  kit_run run = {
      .test = &test, .device = device_of(so_far), .buffers = buffers, .verdict = &verdict};
  kit_build_call(&call, &test);
  must(kit_ready(&call) && kit_binding_plan(&binding, &call), label.text, "it cannot be built");

  const tenon_options options = {sizeof options, TENON_CALL_NO_FALLBACK, run.device};
  tenon_status status = kit_binding_place(&binding, so_far->runtime, &run);
  status = status ? status : kit_binding_call(&binding, op, &options);
  const bool declined = status == TENON_UNSUPPORTED;
  status = status ? status : tenon_device_wait(run.device);
  must(!status || declined, label.text, tenon_last_error());
  must(kit_binding_verify(&binding, &run, declined ? KIT_EXPECT_NO_CHANGE : KIT_EXPECT_RESULTS),
       label.text, verdict.message);

  ++*(declined ? &so_far->declined : &so_far->passed);
  so_far->digest += call.may_vary ? 0 : run.digest;
  for (int64_t i = 0; !call.may_vary && i < binding.region_count; i++) {
    for (int64_t j = 0; j < binding.regions[i].piece_count; j++) {
      digest_sums(so_far, &binding.regions[i].pieces[j]);
    }
  }
  kit_binding_release(&binding);
  kit_call_release(&call);
}

static bool is_small_and_valid(const kit_case *test) {
  const double elements = (double)kit_span(test->shape, 0, test->rank) *
                          (double)kit_max(kit_max(test->count, test->width), 1);
  return !test->bad && !test->refused && !test->tiles && !test->flight && elements <= SMALL;
}

void check_sample(tally *so_far, int every) {
  for (int64_t i = 0; kit_op_at(i); i++) {
    for (size_t j = 0; tenon_dtype_at(j); j++) {
      kit_plan plan = {kit_op_at(i)->name, tenon_dtype_at(j), .device_count = 1};
      const tenon_op *op = chosen_op(so_far, plan.op, plan.dtype);
      if (!op) {
        continue;
      }
      kit_make_plan(&plan);
      must(!plan.out_of_memory, plan.op, "out of memory");
      /* Each dtype starts one case later, so that between them they leave few out. */
      for (int64_t k = (int64_t)j % every; k < plan.count; k += every) {
        if (is_small_and_valid(&plan.cases[k].test)) {
          check(so_far, op, plan.cases[k].test);
        }
      }
      free(plan.cases);
    }
  }
}

static bool check_whole_case(tally *so_far, const char *text, problem *why) {
  kit_case test;
  if (!kit_case_parse(text, &test, why)) {
    return false;
  }
  const tenon_op *op = chosen_op(so_far, test.op, test.dtype);
  if (op) {
    check(so_far, op, test);
  }
  return true;
}

void check_case(tally *so_far, const char *text) {
  problem why;
  if (check_whole_case(so_far, text, &why)) {
    return;
  }
  const int name_length = (int)strcspn(text, " ");
  for (size_t i = 0; tenon_dtype_at(i); i++) {
    kit_case_line line;
    snprintf(line.text, sizeof line.text, "%.*s %s%s", name_length, text,
             tenon_dtype_name(tenon_dtype_at(i)), text + name_length);
    must(check_whole_case(so_far, line.text, &why), text, why.text);
  }
}

void check_file(tally *so_far, const char *path) {
  FILE *file = fopen(path, "r");
  if (!file) {
    case_failed(path, "it cannot be read");
  }
  for (char line[sizeof(kit_case_line)]; fgets(line, sizeof line, file);) {
    line[strcspn(line, "#\n")] = '\0';
    if (line[0]) {
      check_case(so_far, line);
    }
  }
  fclose(file);
}
