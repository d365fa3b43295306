#ifndef TENON_KIT_OPTIONS_H
#define TENON_KIT_OPTIONS_H

#include "../worker/job.h"

#define KIT_DEFAULT_TIMEOUT 30

enum { KIT_JSON, KIT_JUNIT, KIT_HTML, KIT_REPORTS };

typedef struct kit_options {
  kit_target target;
  uint64_t seed;
  double timeout; /* in seconds; 0 for none */
  bool timeout_given, in_process, has_case, wants_help, strict;
  kit_case test;
  const char *ops, *dtypes, *checks; /* filters: names with commas between, or NULL */
  const char *reports[KIT_REPORTS];
  const char *require, *expect, *save, *cases, *leaks;
} kit_options;

/* False on wrong usage. The target's path is as the user gave it. */
bool kit_parse_options(int argc, char **argv, kit_options *options, problem *why);
void kit_print_help(FILE *out);

static inline bool kit_runs_kernels(const kit_options *options) {
  return !options->checks || options->ops || options->dtypes || options->has_case;
}

static inline bool kit_is_filtered(const kit_options *options) {
  return options->checks || options->ops || options->dtypes || options->has_case;
}

#endif
