/* How the functions of this folder fail: they return false and say why in a `problem`. */
#ifndef TENON_SUPPORT_PROBLEM_H
#define TENON_SUPPORT_PROBLEM_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

/* The text may quote paths and file contents, so print it through text.h. */
typedef struct problem {
  char text[8192];
} problem;

__attribute__((format(printf, 2, 3))) static inline void problem_describe(problem *why,
                                                                          const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(why->text, sizeof why->text, format, values);
  va_end(values);
}

/* `return PROBLEM(why, "...")`. A macro, so that static analysers see the false. */
#define PROBLEM(why, ...) (problem_describe(why, __VA_ARGS__), false)

#endif
