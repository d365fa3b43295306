#include "arguments.h"

#include <string.h>

#include "inputs.h"

static bool is_read_from_files(const tenon_param *param) {
  return param->kind == TENON_KIND_TENSOR || param->kind == TENON_KIND_TENSOR_LIST ||
         param->kind == TENON_KIND_SELECTED_ROWS;
}

/* Finds the argument that the word names, and the text of its value. */
static bool split(const tenon_op *op, const char *word, size_t *out_index, const char **out_text,
                  problem *why) {
  const char *equals = strchr(word, '=');
  if (!equals || equals == word) {
    return PROBLEM(why,
                   "%s: \"%.200s\" is not name=value; name each argument, and quote a value that "
                   "has spaces",
                   tenon_op_schema(op)->name, word);
  }
  char name[256];
  snprintf(name, sizeof name, "%.*s", (int)(equals - word), word);
  *out_text = equals + 1;
  return tenon_op_find_argument(op, name, out_index) == TENON_OK ||
         PROBLEM(why, "%s", tenon_last_error());
}

bool arguments_parse(arguments *parsed, char *const *words, int word_count, problem *why) {
  const tenon_schema *schema = tenon_op_schema(parsed->op);
  bool given[TENON_MAX_ARGUMENTS] = {false};
  for (int w = 0; w < word_count; w++) {
    size_t index = 0;
    const char *text = NULL;
    if (!split(parsed->op, words[w], &index, &text, why)) {
      return false;
    }
    const tenon_param *param = schema->arguments[index];
    if (given[index] && param->kind != TENON_KIND_TENSOR_LIST) {
      return PROBLEM(why, "%s: %s is given twice", schema->name, param->name);
    }
    given[index] = true;
    if (!*text && param->kind != TENON_KIND_STRING) {
      return PROBLEM(why, "%s: %s= has no value%s", schema->name, param->name,
                     param->kind == TENON_KIND_INT_LIST ? "; an empty list is []" : "");
    }
    if (!is_read_from_files(param) &&
        tenon_value_parse(param->kind, text, &parsed->values[index]) != TENON_OK) {
      return PROBLEM(why, "%s: %s: %s", schema->name, param->name, tenon_last_error());
    }
  }
  for (int32_t i = 0; i < schema->argument_count; i++) {
    if (!given[i] && argument_is_required(schema->arguments[i])) {
      return PROBLEM(why, "%s: the argument %s is missing; see 'tenon ops %s'", schema->name,
                     schema->arguments[i]->name, schema->name);
    }
  }
  return true;
}

bool arguments_load(arguments *parsed, tenon_runtime *runtime, char *const *words, int word_count,
                    problem *why) {
  const tenon_schema *schema = tenon_op_schema(parsed->op);
  for (int w = 0; w < word_count; w++) {
    size_t index = 0;
    const char *text = NULL;
    problem cause;
    if (!split(parsed->op, words[w], &index, &text, why)) {
      return false;
    }
    const tenon_param *param = schema->arguments[index];
    if (is_read_from_files(param) &&
        !input_read(runtime, param, text, &parsed->values[index], &cause)) {
      return PROBLEM(why, "%s: %s: %.6000s", schema->name, param->name, cause.text);
    }
  }
  return true;
}

void arguments_release(arguments *parsed) {
  for (size_t i = 0; i < TENON_MAX_ARGUMENTS; i++) {
    tenon_value *value = &parsed->values[i];
    if (value->kind == TENON_KIND_TENSOR_LIST) {
      input_list_release(&value->as.list);
      value->kind = TENON_KIND_NONE;
    }
    tenon_value_release(value);
  }
}
