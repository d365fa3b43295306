#include "expression.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct parser {
  const char *at;
  const scope *names;
  constant_finder find;
  void *context;
  expression_step *steps;
  int count;
  char *problem;
  size_t capacity;
} parser;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

size_t identifier_length(const char *text) {
  return is_digit(*text)
             ? 0
             : strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

int scope_find(const scope *self, const char *name) {
  for (int i = 0; i < self->count; i++) {
    if (strcmp(self->names[i], name) == 0) {
      return i;
    }
  }
  return -1;
}

static bool complain(parser *self, const char *problem) {
  snprintf(self->problem, self->capacity, "%s", problem);
  return false;
}

static bool emit(parser *self, char action, int64_t value) {
  if (self->count == EXPRESSION_MAX_TEXT) {
    return complain(self, "the formula has too many terms");
  }
  self->steps[self->count++] = (expression_step){action, value};
  return true;
}

/* Takes the next character if it is one of `wanted`, and returns it. */
static char take(parser *self, const char *wanted) {
  self->at += strspn(self->at, " \t");
  return *self->at && strchr(wanted, *self->at) ? *self->at++ : '\0';
}

static bool expect(parser *self, const char *wanted) {
  if (!take(self, wanted)) {
    snprintf(self->problem, self->capacity, "a \"%s\" is missing", wanted);
    return false;
  }
  return true;
}

static bool parse_sum(parser *self);

static bool parse_name(parser *self, size_t length) {
  char name[EXPRESSION_MAX_TEXT + 1];
  snprintf(name, sizeof name, "%.*s", (int)length, self->at);
  self->at += length;
  if ((strcmp(name, "min") == 0 || strcmp(name, "max") == 0) && take(self, "(")) {
    return parse_sum(self) && expect(self, ",") && parse_sum(self) && expect(self, ")") &&
           emit(self, name[1] == 'i' ? '<' : '>', 0);
  }
  int64_t value = scope_find(self->names, name);
  if (value >= 0) {
    return emit(self, '$', value);
  }
  if (self->find(self->context, name, &value)) {
    return emit(self, '#', value);
  }
  snprintf(self->problem, self->capacity,
           "%.64s is not a dimension of an input, an integer argument or a constant", name);
  return false;
}

static bool parse_factor(parser *self) {
  if (take(self, "(")) {
    return parse_sum(self) && expect(self, ")");
  }
  if (is_digit(self->at[*self->at == '-'])) {
    char *end = NULL;
    errno = 0;
    const int64_t value = strtoll(self->at, &end, 10);
    self->at = end;
    return errno ? complain(self, "a number does not fit in int64") : emit(self, '#', value);
  }
  if (take(self, "-")) {
    return emit(self, '#', 0) && parse_factor(self) && emit(self, '-', 0);
  }
  const size_t length = identifier_length(self->at);
  return length ? parse_name(self, length) : complain(self, "a number or a name is missing");
}

static bool parse_chain(parser *self, const char *operators, bool (*parse_operand)(parser *)) {
  bool good = parse_operand(self);
  while (good) {
    const char action = take(self, operators);
    if (!action) {
      break;
    }
    good = parse_operand(self) && emit(self, action, 0);
  }
  return good;
}

static bool parse_product(parser *self) { return parse_chain(self, "*/", parse_factor); }
static bool parse_sum(parser *self) { return parse_chain(self, "+-", parse_product); }

bool expression_parse(const char *text, const scope *names, constant_finder find, void *context,
                      expression_step *steps, expression *out_expression, char *problem,
                      size_t capacity) {
  parser self = {text, names, find, context, steps, 0, problem, capacity};
  /* This also bounds the recursion. */
  if (strlen(text) > EXPRESSION_MAX_TEXT) {
    snprintf(problem, capacity, "a formula has at most %d characters", EXPRESSION_MAX_TEXT);
    return false;
  }
  if (!parse_sum(&self)) {
    return false;
  }
  if (*self.at) {
    return complain(&self, "a formula has only integers, names, + - * /, min, max and parentheses");
  }
  *out_expression = (expression){steps, self.count};
  return true;
}

bool expression_is_constant(const expression *self) {
  for (int i = 0; i < self->count; i++) {
    if (self->steps[i].action == '$') {
      return false;
    }
  }
  return true;
}

static bool combine(char action, int64_t *left, int64_t right) {
  switch (action) {
  case '+': return !__builtin_add_overflow(*left, right, left);
  case '-': return !__builtin_sub_overflow(*left, right, left);
  case '*': return !__builtin_mul_overflow(*left, right, left);
  case '<': *left = right < *left ? right : *left; return true;
  case '>': *left = right > *left ? right : *left; return true;
  default:
    if (right == 0 || (right == -1 && *left == INT64_MIN)) {
      return false;
    }
    *left /= right;
    return true;
  }
}

bool expression_evaluate(const expression *self, const int64_t *variables, int64_t *out_value) {
  int64_t stack[EXPRESSION_MAX_TEXT];
  int depth = 0;
  for (int i = 0; i < self->count; i++) {
    const expression_step step = self->steps[i];
    if (step.action == '#' || step.action == '$') {
      stack[depth++] = step.action == '#' ? step.value : variables[step.value];
    } else if (depth < 2 || !combine(step.action, &stack[depth - 2], stack[depth - 1])) {
      return false;
    } else {
      depth--;
    }
  }
  *out_value = depth ? stack[0] : 0;
  return depth == 1;
}
