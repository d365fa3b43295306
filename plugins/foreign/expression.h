/* Integer formulas over an op's dimensions: + - * /, min, max and parentheses. */
#ifndef TENON_FOREIGN_EXPRESSION_H
#define TENON_FOREIGN_EXPRESSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { EXPRESSION_MAX_TEXT = 128, SCOPE_MAX_NAMES = 32 };

/* An op's dimensions, runs of axes and integer arguments. A variable is a place in here. */
typedef struct scope {
  const char *names[SCOPE_MAX_NAMES];
  bool is_run[SCOPE_MAX_NAMES];
  int count;
} scope;

typedef struct expression_step {
  char action; /* '#' pushes `value`, '$' pushes that variable, the rest combine the top two */
  int64_t value;
} expression_step;

/* In postfix order. */
typedef struct expression {
  const expression_step *steps;
  int count;
} expression;

typedef bool (*constant_finder)(void *context, const char *name, int64_t *out_value);

/* The length of the C identifier at the start of `text`. */
size_t identifier_length(const char *text);
int scope_find(const scope *self, const char *name);

/* `steps` has room for EXPRESSION_MAX_TEXT. */
bool expression_parse(const char *text, const scope *names, constant_finder find, void *context,
                      expression_step *steps, expression *out_expression, char *problem,
                      size_t capacity);
bool expression_is_constant(const expression *self);
/* Fails on overflow and on division by zero. Division truncates, as in C. */
bool expression_evaluate(const expression *self, const int64_t *variables, int64_t *out_value);

#endif
