/* Usage: export-cases [OP DTYPE...]
 * Prints the kit's small cases of an op, in those of the dtypes that it takes, for the peers to
 * redo; with no arguments, the names of the built-in ops.
 *
 * A line is [path, value] in JSON, or [path, dtype, shape] and then that array's bytes. A case
 * starts at the path "case". A result has `expected`, and may have `low`, `high` and `rules`. */
#include <inttypes.h>
#include <stdlib.h>
#include <tenon/tenon.h>

#include "conform/ops/ops.h"

static void print_list(int64_t count, const int64_t *items) {
  putchar('[');
  for (int64_t i = 0; i < count; i++) {
    printf("%s%" PRId64, i ? "," : "", items[i]);
  }
  putchar(']');
}

static void print_array(const char *stem, const char *rest, tenon_dtype dtype, int32_t rank,
                        const int64_t *shape, const void *data) {
  printf("[\"%s%s\",\"%s\",", stem, rest, tenon_dtype_name(dtype));
  print_list(rank, shape);
  puts("]");
  for (int64_t i = 0; i < kit_span(shape, 0, rank); i++) {
    static const char zero[16];
    const size_t size = tenon_dtype_size(dtype);
    fwrite(data ? (const char *)data + (size_t)i * size : zero, size, 1, stdout);
  }
}

static void print_tensor(const char *path, bool is_result, const kit_tensor *t) {
  const int64_t parts = t->count * t->format.parts;
  print_array(path, is_result ? "/expected" : "", t->dtype, t->rank, t->shape, t->data);
  if (t->rules) {
    print_array(path, "/low", t->dtype, t->rank, t->shape, t->low);
    print_array(path, "/high", t->dtype, t->rank, t->shape, t->high);
    print_array(path, "/rules", TENON_UINT8, 1, &parts, t->rules);
  }
}

static void print_value(bool is_result, const kit_value *value) {
  char stem[96], path[128];
  snprintf(stem, sizeof stem, "%s/%s", is_result ? "out" : "in", value->name);
  switch (value->kind) {
  case TENON_KIND_TENSOR: print_tensor(stem, is_result, value->tensors); break;
  case TENON_KIND_SCALAR:
    print_array(stem, "", value->scalar.dtype, 0, NULL, &value->scalar.as);
    break;
  case TENON_KIND_SELECTED_ROWS:
    print_array(stem, is_result ? "/rows/expected" : "/rows", TENON_INT64, 1, &value->ints.count,
                value->ints.items);
    print_array(stem, is_result ? "/height/expected" : "/height", TENON_INT64, 0, NULL,
                &value->integer);
    snprintf(path, sizeof path, "%s/value", stem);
    print_tensor(path, is_result, value->tensors);
    break;
  case TENON_KIND_TENSOR_LIST:
    for (int64_t i = 0; i < value->tensor_count; i++) {
      snprintf(path, sizeof path, "%s/%" PRId64, stem, i);
      if (!value->tensors[i].absent && (value->tensors[i].count || !is_result)) {
        print_tensor(path, is_result, &value->tensors[i]);
      }
    }
    break;
  case TENON_KIND_INT: printf("[\"%s\",%" PRId64 "]\n", stem, value->integer); break;
  case TENON_KIND_INT_LIST:
    printf("[\"%s\",", stem);
    print_list(value->ints.count, value->ints.items);
    puts("]");
    break;
  default:
    printf("[\"%s\",\"%s\"]\n", stem,
           value->text ? value->text : tenon_dtype_name((tenon_dtype)value->integer));
  }
}

static void print_case(kit_case test) {
  if (test.bad || test.refused || test.tiles || test.flight || test.threads || test.count > 100 ||
      kit_span(test.shape, 0, test.rank) > (test.rank > 6 ? 60000 : 5000) || test.width > 100) {
    return;
  }
  test.derived = true; /* a peer's sparse update rounds twice too */
  kit_call call;
  kit_build_call(&call, &test);
  if (kit_ready(&call) && kit_call_launches(&call)) {
    printf("[\"case\",\"%s\"]\n", kit_case_format(&test).text);
    for (int i = 0; i < call.in_count + call.out_count; i++) {
      print_value(i >= call.in_count,
                  i < call.in_count ? &call.in[i] : &call.out[i - call.in_count]);
    }
  }
  kit_call_release(&call);
}

int main(int argc, char **argv) {
  tenon_runtime *runtime = NULL;
  const tenon_op *op = NULL;
  tenon_status status = tenon_runtime_create(NULL, &runtime);
  for (size_t i = 0; !status && argc < 2 && (op = tenon_op_at(runtime, i)); i++) {
    puts(tenon_op_schema(op)->name);
  }
  status = status || argc < 2 ? status : tenon_op_find(runtime, argv[1], &op);
  for (int i = 2; !status && i < argc; i++) {
    kit_plan plan = {argv[1], .seed = 1, .device_count = 1};
    status = tenon_dtype_parse(argv[i], &plan.dtype);
    if (!status && kit_filter_has(tenon_op_schema(op)->dtypes, argv[i])) {
      kit_make_plan(&plan);
    }
    for (int64_t j = 0; j < plan.count; j++) {
      print_case(plan.cases[j].test);
    }
    free(plan.cases);
  }
  if (status) {
    fprintf(stderr, "%s\n", tenon_last_error());
  }
  tenon_runtime_release(runtime);
  return status != TENON_OK;
}
