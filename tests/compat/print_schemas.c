/* Prints each built-in op's dtypes and parameters, one to a line. */
#include <stdio.h>

#include <tenon/tenon.h>

static const char *or_dash(const char *text) { return text ? text : "-"; }

static void print_params(const char *op, const char *part, const tenon_param *const *params,
                         int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    const tenon_param *param = params[i];
    printf("%s %s %s kind=%d flags=%u default=%s choices=%s in_place=%s\n", op, part, param->name,
           param->kind, param->flags, or_dash(param->default_text), or_dash(param->choices),
           or_dash(param->in_place));
  }
}

int main(void) {
  tenon_runtime *runtime;
  if (tenon_runtime_create(NULL, &runtime)) {
    fprintf(stderr, "%s\n", tenon_last_error());
    return 1;
  }
  const tenon_op *op;
  for (size_t i = 0; (op = tenon_op_at(runtime, i)) && !tenon_op_plugin(op); i++) {
    const tenon_schema *schema = tenon_op_schema(op);
    printf("%s dtypes %s\n", schema->name, or_dash(schema->dtypes));
    print_params(schema->name, "arguments", schema->arguments, schema->argument_count);
    print_params(schema->name, "outputs", schema->outputs, schema->output_count);
  }
  tenon_runtime_release(runtime);
  return 0;
}
