#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner.h"
#include "support/text.h"

static void write_option(FILE *out, const char *option, const char *value) {
  if (value) {
    fprintf(out, " %s ", option);
    text_shell(out, value);
  }
}

/* Those that can change what is loaded or how it runs; the kit overrides the rest. */
static void write_settings(FILE *out) {
  for (char **entry = environ; *entry; entry++) {
    char name[2 * KIT_NAME_SIZE];
    const size_t length = strspn(*entry, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    snprintf(name, sizeof name, "%.*s", (int)length, *entry);
    if (strncmp(name, "TENON_", 6) == 0 && (*entry)[strlen(name)] == '=' &&
        !kit_filter_has("TENON_BACKEND,TENON_FALLBACK,TENON_DENY_KERNELS,TENON_TRACE", name)) {
      fprintf(out, "%s=", name);
      text_shell(out, *entry + length + 1);
      fputc(' ', out);
    }
  }
}

char *kit_replay_command(const kit_runner *runner, const char *option, const char *value) {
  const kit_options *options = &runner->options;
  const kit_target *target = &runner->job.target;
  char *command = NULL;
  size_t length;
  FILE *out = open_memstream(&command, &length);
  if (!out) {
    return NULL;
  }
  char program[PATH_MAX];
  write_settings(out);
  text_shell(out, realpath("/proc/self/exe", program) ? program : "tenon");
  write_option(out, "conform", target->name[0] ? target->name : target->path);
  if (target->one_device) {
    fprintf(out, " --device %d", target->device);
  }
  if (options->timeout_given) {
    fprintf(out, " --timeout %g", options->timeout);
  }
  if (target->thorough && !(option && strcmp(option, "--case") == 0)) {
    fputs(" --thorough", out);
  }
  fputs(options->strict ? " --strict" : "", out);
  write_option(out, "--allow-leak", options->leaks);
  write_option(out, "--lose", target->lose[0] ? target->lose : NULL);
  if (option) {
    write_option(out, option, value);
  } else {
    fprintf(out, " --seed %" PRIu64, options->seed);
    fputs(target->quick ? " --quick" : "", out);
    write_option(out, "--cases", options->cases);
    write_option(out, "--op", options->ops);
    write_option(out, "--dtype", options->dtypes);
    write_option(out, "--check", options->checks);
    write_option(out, "--case", options->has_case ? kit_case_format(&options->test).text : NULL);
    write_option(out, "--require", options->require);
  }
  fclose(out);
  return command;
}
