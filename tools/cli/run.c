/* tenon run */
#include <limits.h>
#include <stdlib.h>

#include "arguments.h"
#include "results.h"

static bool call_op(const arguments *given, tenon_runtime *runtime, const char *folder,
                    problem *why) {
  const tenon_schema *schema = tenon_op_schema(given->op);
  tenon_value outputs[TENON_MAX_OUTPUTS] = {{0}};
  bool ok;
  /* The wait reports a failure of queued work before anything is printed. */
  if (tenon_call(given->op, given->values, (size_t)schema->argument_count, outputs,
                 (size_t)schema->output_count, NULL) != TENON_OK ||
      tenon_runtime_wait(runtime) != TENON_OK) {
    ok = PROBLEM(why, "%s", tenon_last_error());
  } else {
    ok = folder ? results_save(schema, outputs, folder, why) : results_print(schema, outputs, why);
  }
  for (int32_t i = 0; i < schema->output_count; i++) {
    tenon_value_release(&outputs[i]);
  }
  return ok;
}

static int run_op(const invocation *call, tenon_runtime *runtime) {
  arguments given = {0};
  char *const *words = call->words + 1;
  int word_count = call->word_count - 1, code = EXIT_FAILURE;
  tenon_device *selected = NULL;
  problem why;
  if (tenon_op_find(runtime, call->words[0], &given.op) != TENON_OK) {
    problem_describe(&why, "%s", tenon_last_error());
    code = EXIT_USAGE;
  } else if (!arguments_parse(&given, words, word_count, &why)) {
    code = EXIT_USAGE;
  } else if (tenon_device_get(runtime, NULL, &selected) != TENON_OK) {
    problem_describe(&why, "%s", tenon_last_error());
  } else if (arguments_load(&given, runtime, words, word_count, &why) &&
             call_op(&given, runtime, call->output, &why)) {
    code = EXIT_SUCCESS;
  }
  arguments_release(&given);
  if (code != EXIT_SUCCESS) {
    fail("%s", why.text);
  }
  return code;
}

const command run_command = {
    .name = "run",
    .summary = "run one op on .npy files",
    .help =
        "Usage: tenon run OP name=value... [-o DIR] [--backend B]\n\n"
        "Runs one op and prints its results. 'tenon ops OP' lists the op's arguments.\n\n"
        "Values:\n"
        "  tensor         a .npy file; - is standard input\n"
        "  tensor list    x=a.npy,b.npy, or a folder of 0.npy, 1.npy, ...\n"
        "  SelectedRows   a folder with rows.npy, value.npy and height.npy\n"
        "  integer list   paddings=1,1,0,0,2,2; shape=[] is rank 0\n"
        "  scalar         2, -1e-3, nan, true, 1+2j\n\n"
        "Options:\n"
        "  -o, --output DIR   write each output as DIR/NAME.npy, or a list or SelectedRows as\n"
        "                     the folder DIR/NAME; all of them appear, or none\n"
        "  --backend B        run on B or B:INDEX; overrides TENON_BACKEND\n\n"
        "Examples:\n"
        "  tenon run full shape=2,3 value=1.5\n"
        "  tenon run cummax x=prices.npy axis=0 -o peak\n"
        "  tenon run pad3d x=scan.npy paddings=2,2,2,2,1,1 mode=reflect --backend opencl -o big\n",
    .options = TAKES_OUTPUT,
    .most_words = INT_MAX,
    .first_word = "the name of an op",
    .with_runtime = run_op,
};
