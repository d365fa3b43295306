/* tenon ops */
#include <stdlib.h>
#include <string.h>

#include "arguments.h"
#include "command.h"
#include "support/text.h"

static const struct {
  const char *name, *example;
} kinds[] = {
    [TENON_KIND_NONE] = {"unknown", "VALUE"},
    [TENON_KIND_TENSOR] = {"tensor", "FILE.npy"},
    [TENON_KIND_TENSOR_LIST] = {"tensor list", "A.npy,B.npy"},
    [TENON_KIND_SELECTED_ROWS] = {"SelectedRows", "FOLDER"},
    [TENON_KIND_SCALAR] = {"scalar", "NUMBER"},
    [TENON_KIND_INT] = {"integer", "N"},
    [TENON_KIND_INT_LIST] = {"integer list", "N,N,..."},
    [TENON_KIND_STRING] = {"string", "TEXT"},
    [TENON_KIND_DTYPE] = {"dtype", "DTYPE"},
};

static size_t kind_of(const tenon_param *param) {
  return (size_t)param->kind < sizeof kinds / sizeof *kinds ? (size_t)param->kind : 0;
}

static void print_names(const tenon_param *const *params, int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    const tenon_param *param = params[i];
    text_terminal_format(stdout, "%s%s%s%s%s", i ? ", " : "", param->name,
                         param->kind == TENON_KIND_TENSOR_LIST ? "[]" : "",
                         param->default_text ? "=" : "",
                         param->default_text ? param->default_text : "");
  }
}

static void print_signature(const tenon_schema *schema) {
  text_terminal_format(stdout, "%s(", schema->name);
  print_names(schema->arguments, schema->argument_count);
  fputs(") -> ", stdout);
  print_names(schema->outputs, schema->output_count);
  putchar('\n');
}

static void print_commas_spaced(const char *list) {
  for (const char *at = list; *at; at += *at == ',') {
    int length = (int)strcspn(at, ",");
    text_terminal_format(stdout, "%s%.*s", at == list ? "" : ", ", length, at);
    at += length;
  }
}

static void print_param(const tenon_param *param) {
  static const struct {
    uint32_t flag;
    const char *text;
  } remarks[] = {
      {TENON_PARAM_OPTIONAL, "optional"},
      {TENON_PARAM_ONE_ELEMENT, "one element"},
      {TENON_PARAM_HOST, "read on the host"},
      {TENON_PARAM_SHAPE_ONLY, "only its shape is read"},
      {TENON_PARAM_KEY, "picks the kernel's dtype"},
  };
  fputs("  ", stdout);
  print_padded(param->name, 14);
  printf(" %s", kinds[kind_of(param)].name);
  if (param->choices) {
    fputs(": one of ", stdout);
    print_commas_spaced(param->choices);
  }
  if (param->default_text) {
    text_terminal_format(stdout, "; default %s", param->default_text);
  }
  for (size_t i = 0; i < sizeof remarks / sizeof *remarks; i++) {
    if (param->flags & remarks[i].flag) {
      printf("; %s", remarks[i].text);
    }
  }
  if (param->in_place) {
    text_terminal_format(stdout, "; may be %s itself", param->in_place);
  }
  putchar('\n');
  text_terminal_lines(stdout, "                 ", param->doc);
}

static void print_backends(const tenon_runtime *runtime, const tenon_op *op) {
  int count = 0;
  const tenon_finding *backend;
  fputs("Kernels on:", stdout);
  for (size_t b = 0; (backend = tenon_backend_at(runtime, b)); b++) {
    size_t d = 0;
    while (tenon_dtype_at(d) && !tenon_backend_kernel(op, backend->name, tenon_dtype_at(d))) {
      d++;
    }
    if (tenon_dtype_at(d)) {
      text_terminal_format(stdout, "%s %s", count++ ? "," : "", backend->name);
    }
  }
  puts(count ? "" : " no backend");
}

static void print_op(const tenon_runtime *runtime, const tenon_op *op) {
  const tenon_schema *schema = tenon_op_schema(op);
  print_signature(schema);
  if (schema->doc && *schema->doc) {
    putchar('\n');
    text_terminal_lines(stdout, "  ", schema->doc);
  }
  puts("\nArguments:");
  for (int32_t i = 0; i < schema->argument_count; i++) {
    print_param(schema->arguments[i]);
  }
  puts("\nOutputs:");
  for (int32_t i = 0; i < schema->output_count; i++) {
    print_param(schema->outputs[i]);
  }
  fputs("\nDtypes: ", stdout);
  print_commas_spaced(schema->dtypes ? schema->dtypes : "any");
  putchar('\n');
  if (tenon_op_plugin(op)) {
    text_terminal_format(stdout, "Defined by: %s", tenon_op_plugin(op)->path);
    putchar('\n');
  }
  print_backends(runtime, op);

  text_terminal_format(stdout, "Usage: tenon run %s", schema->name);
  for (int32_t i = 0; i < schema->argument_count; i++) {
    const tenon_param *param = schema->arguments[i];
    text_terminal_format(stdout, argument_is_required(param) ? " %s=%s" : " [%s=%s]", param->name,
                         kinds[kind_of(param)].example);
  }
  puts(" [-o DIR]");
}

static int list_ops(const invocation *call, tenon_runtime *runtime) {
  const tenon_op *op = NULL;
  if (call->word_count == 1) {
    if (tenon_op_find(runtime, call->words[0], &op) != TENON_OK) {
      fail("%s", tenon_last_error());
      return EXIT_USAGE;
    }
    print_op(runtime, op);
    return EXIT_SUCCESS;
  }
  for (size_t i = 0; (op = tenon_op_at(runtime, i)); i++) {
    const tenon_schema *schema = tenon_op_schema(op);
    print_signature(schema);
    if (schema->doc && *schema->doc) {
      text_terminal_format(stdout, "    %.*s", (int)strcspn(schema->doc, "\n"), schema->doc);
      putchar('\n');
    }
  }
  puts("\n'tenon ops NAME' gives the rules of one op.");
  return EXIT_SUCCESS;
}

const command ops_command = {
    .name = "ops",
    .summary = "list the ops, or give one op's arguments, defaults and rules",
    .help = "Usage: tenon ops [OP]\n\n"
            "Lists every op with its arguments and defaults, those that plugins define too. With\n"
            "OP, gives that op's rules, its dtypes and the backends that have kernels for it.\n\n"
            "Example:\n"
            "  tenon ops pad3d\n",
    .most_words = 1,
    .with_runtime = list_ops,
};
