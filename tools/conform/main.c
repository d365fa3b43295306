#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "conformance.h"
#include "run/runner.h"
#include "support/output.h"
#include "support/text.h"

static int complain(const problem *why, int code) {
  fputs("tenon conform: ", stderr);
  text_terminal(stderr, why->text);
  fputs(code == 2 ? "\nSee 'tenon conform --help'.\n" : "\n", stderr);
  return code;
}

/* Replay commands must work from any folder, and dlopen searches for a name without a slash. */
static bool resolve_path(kit_target *target, problem *why) {
  char given[PATH_MAX];
  struct stat status;
  memcpy(given, target->path, sizeof given);
  if (!realpath(given, target->path) || stat(target->path, &status) != 0) {
    return PROBLEM(why, "cannot read %s: %s", given, strerror(errno));
  }
  return S_ISREG(status.st_mode) ||
         PROBLEM(why, "%s is not a file; name the plugin's shared library", given);
}

/* Writes the reports and gives the exit code. They were opened before the run, to fail early. */
static int finish(const kit_runner *runner, output_file *files) {
  static void (*const writers[KIT_REPORTS])(FILE *, const kit_results *) = {
      kit_write_json, kit_write_junit, kit_write_html};
  const kit_options *options = &runner->options;
  int code = kit_summarise(runner->results).passed ? 0 : 1;
  FILE *terminal = stdout;
  for (int i = 0; i < KIT_REPORTS; i++) {
    terminal = options->reports[i] && strcmp(options->reports[i], "-") == 0 ? stderr : terminal;
  }
  kit_write_terminal(terminal, runner->results);
  fflush(terminal);
  for (int i = 0; i < KIT_REPORTS; i++) {
    problem why;
    if (options->reports[i]) {
      writers[i](files[i].stream, runner->results);
      code = output_file_commit(&files[i], &why) ? code : complain(&why, 1);
    }
  }
  return code;
}

static int conform(kit_runner *runner) {
  kit_options *options = &runner->options;
  problem why;
  if ((options->expect && !kit_known_read(&runner->known, options->expect, &why)) ||
      (options->cases && !kit_listed_read(&runner->listed, options->cases, &why)) ||
      (options->require && !kit_profile_read(&runner->profile, options->require, NULL, &why))) {
    return complain(&why, 2);
  }
  if (options->target.path[0] && !resolve_path(&options->target, &why)) {
    return complain(&why, 1);
  }
  output_file files[KIT_REPORTS] = {0};
  int opened = 0;
  while (opened < KIT_REPORTS &&
         (!options->reports[opened] ||
          output_file_open(&files[opened], options->reports[opened], &why))) {
    opened++;
  }
  if (opened == KIT_REPORTS) {
    kit_run_everything(runner);
    if (!runner->misuse.text[0]) {
      return finish(runner, files);
    }
  }
  for (int i = 0; i < opened; i++) {
    if (options->reports[i]) {
      output_file_discard(&files[i]);
    }
  }
  return opened == KIT_REPORTS ? complain(&runner->misuse, 2) : complain(&why, 1);
}

int conform_main(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], KIT_WORKER_FLAG) == 0) {
    return kit_serve();
  }
  kit_runner runner = {0};
  problem why;
  if (!kit_parse_options(argc, argv, &runner.options, &why)) {
    return complain(&why, 2);
  }
  if (runner.options.wants_help) {
    kit_print_help(stdout);
    return 0;
  }
  runner.results = kit_new(sizeof *runner.results);
  const int code = conform(&runner);
  kit_results_release(runner.results);
  kit_known_release(&runner.known);
  free(runner.profile.kernels);
  free(runner.listed.items);
  return code;
}
