/* The subcommands of `tenon`, and what they share. */
#ifndef TENON_CLI_COMMAND_H
#define TENON_CLI_COMMAND_H

#include <tenon/tenon.h>

#include "support/problem.h"

enum { EXIT_USAGE = 2 };

enum {
  TAKES_JSON = 1 << 0,
  TAKES_OUTPUT = 1 << 1,
  TAKES_DERIVED = 1 << 2,
  TAKES_PRIMITIVES = 1 << 3
};

typedef struct invocation {
  const char *command;
  char **words; /* what was not an option */
  int word_count;
  bool json;
  bool derived;
  bool primitives;
  const char *output; /* from -o, or NULL */
} invocation;

typedef struct command {
  const char *name;
  const char *summary;
  const char *help;
  unsigned options; /* TAKES_* */
  int most_words;
  const char *first_word; /* what it is, if it is required */
  /* A command has one of these three. Each returns the exit code. */
  int (*with_runtime)(const invocation *call, tenon_runtime *runtime);
  int (*alone)(const invocation *call);
  int (*with_own_options)(int argc, char **argv);
} command;

extern const command devices_command, doctor_command, kernels_command, new_command, ops_command,
    run_command;

/* Each prints one message on standard error. The first two return the exit code that goes with it.
 */
__attribute__((format(printf, 1, 2))) int fail(const char *format, ...);
/* `topic` is the command whose help to point to, or "" for the top one. */
__attribute__((format(printf, 2, 3))) int fail_usage(const char *topic, const char *format, ...);
__attribute__((format(printf, 1, 2))) void warn_user(const char *format, ...);

/* NULL after a failure, which tenon_last_error explains. */
tenon_runtime *start_runtime(void);
/* TENON_BACKEND, or NULL if it is unset or empty. */
const char *backend_setting(void);
/* The loaded backend that "NAME" or "NAME:INDEX" means, or NULL. */
const tenon_finding *find_backend(const tenon_runtime *runtime, const char *device_name);
/* "CPU", "GPU", "XPU" or "CUSTOM". */
const char *class_name(int32_t device_class);
/* Writes the text safely on standard output, then spaces up to `width`. */
void print_padded(const char *text, int width);

#endif
