/* The `tenon` command: reads the options and hands over to a subcommand. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"
#include "command.h"
#include "conform/conformance.h"

static const command conform_command = {
    .name = "conform",
    .summary = "check a backend or a plugin file with the conformance kit",
    .with_own_options = conform_main,
};

static const command bench_command = {
    .name = "bench",
    .summary = "time a backend's kernels beside the speed of its memory",
    .with_own_options = bench_main,
};

static const command *const commands[] = {&run_command,     &ops_command,    &devices_command,
                                          &kernels_command, &doctor_command, &new_command,
                                          &conform_command, &bench_command,  NULL};

static void print_help(FILE *out) {
  fputs("Usage: tenon [--backend B] COMMAND [ARGUMENT...]\n\n"
        "Runs tensor ops on any device that has a plugin, and helps to write one.\n\nCommands:\n",
        out);
  for (size_t i = 0; commands[i]; i++) {
    fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
  }
  fputs("\nOptions:\n"
        "  --backend B   use backend B, or its device B:INDEX; overrides TENON_BACKEND\n"
        "  -h, --help    show this help; after a command, that command's\n"
        "  --version     show the version\n\n"
        "Exit codes: 0 success, 1 failure, 2 wrong usage.\n\n"
        "Example:\n"
        "  tenon run cummax x=prices.npy axis=0 -o peak\n",
        out);
}

/* Not an exit code: the command line is fine so far. */
enum { GO_ON = -1 };

/* getopt_long returns WORD for what is no option. The others lie outside the range of letters. */
enum { WORD = 1, BACKEND = 256, JSON, DERIVED, PRIMITIVES, VERSION };

static int select_backend(const char *topic, const char *name) {
  if (!*name) {
    return fail_usage(topic, "--backend needs a value");
  }
  return setenv("TENON_BACKEND", name, 1) == 0 ? GO_ON : fail("out of memory");
}

static int refuse_option(const char *topic, int option, const char *word) {
  return fail_usage(topic, option == ':' ? "%s needs a value" : "unknown option %s", word);
}

/* Gathers the words at the front of argv, where getopt_long has finished with it. */
static int parse_options(const command *chosen, int argc, char **argv, invocation *call) {
  static const struct option options[] = {{"backend", required_argument, NULL, BACKEND},
                                          {"json", no_argument, NULL, JSON},
                                          {"derived", no_argument, NULL, DERIVED},
                                          {"primitives", no_argument, NULL, PRIMITIVES},
                                          {"output", required_argument, NULL, 'o'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  *call = (invocation){.command = chosen->name, .words = argv};
  int code = GO_ON;
  for (int option, at = 1;
       code == GO_ON && (option = getopt_long(argc, argv, "-:ho:", options, NULL)) != -1;
       at = optind) {
    if (option == WORD) {
      call->words[call->word_count++] = optarg;
    } else if (option == 'h') {
      fputs(chosen->help, stdout);
      code = EXIT_SUCCESS;
    } else if (option == BACKEND) {
      code = select_backend(chosen->name, optarg);
    } else if (option == JSON && (chosen->options & TAKES_JSON)) {
      call->json = true;
    } else if (option == DERIVED && (chosen->options & TAKES_DERIVED)) {
      call->derived = true;
    } else if (option == PRIMITIVES && (chosen->options & TAKES_PRIMITIVES)) {
      call->primitives = true;
    } else if (option == 'o' && (chosen->options & TAKES_OUTPUT)) {
      code = *optarg ? GO_ON : fail_usage(chosen->name, "-o needs a folder, but is empty");
      call->output = optarg;
    } else {
      code = refuse_option(chosen->name, option, argv[at]);
    }
  }
  while (code == GO_ON && optind < argc) {
    call->words[call->word_count++] = argv[optind++];
  }
  return code;
}

static int execute(const command *chosen, int argc, char **argv) {
  optind = 0;
  if (chosen->with_own_options) {
    return chosen->with_own_options(argc, argv);
  }
  invocation call;
  int code = parse_options(chosen, argc, argv, &call);
  if (code != GO_ON) {
    return code;
  }
  if (call.word_count > chosen->most_words) {
    return fail_usage(chosen->name, "unexpected argument \"%s\"", call.words[chosen->most_words]);
  }
  if (call.word_count == 0 && chosen->first_word) {
    return fail_usage(chosen->name, "%s needs %s", chosen->name, chosen->first_word);
  }
  if (chosen->alone) {
    return chosen->alone(&call);
  }
  tenon_runtime *runtime = start_runtime();
  if (!runtime) {
    return fail("%s", tenon_last_error());
  }
  code = chosen->with_runtime(&call, runtime);
  tenon_runtime_release(runtime);
  return code;
}

static int dispatch(int argc, char **argv) {
  for (size_t i = 0; commands[i]; i++) {
    if (strcmp(argv[0], commands[i]->name) == 0) {
      return execute(commands[i], argc, argv);
    }
  }
  char names[128] = "";
  for (size_t i = 0, used = 0; commands[i] && used < sizeof names; i++) {
    used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "",
                             commands[i]->name);
  }
  return fail_usage("", "unknown command \"%s\"; the commands are %s", argv[0], names);
}

static int run_command_line(int argc, char **argv) {
  static const struct option options[] = {{"backend", required_argument, NULL, BACKEND},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, VERSION},
                                          {0}};
  for (int option, at = 1; (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;
       at = optind) {
    if (option == 'h') {
      print_help(stdout);
      return EXIT_SUCCESS;
    }
    if (option == VERSION) {
      printf("tenon %s (plugin ABI %d.%d)\n", tenon_version(), TENON_ABI_MAJOR, TENON_ABI_MINOR);
      return EXIT_SUCCESS;
    }
    int code = option == BACKEND ? select_backend("", optarg) : refuse_option("", option, argv[at]);
    if (code != GO_ON) {
      return code;
    }
  }
  if (optind >= argc) {
    print_help(stderr);
    return EXIT_USAGE;
  }
  if (strcmp(argv[optind], "help") != 0) {
    return dispatch(argc - optind, argv + optind);
  }
  if (optind + 1 == argc) {
    print_help(stdout);
    return EXIT_SUCCESS;
  }
  return dispatch(2, (char *[]){argv[optind + 1], (char[]){"--help"}, NULL});
}

static void carry_on(int number) { (void)number; }

int main(int argc, char **argv) {
  /* A write past `ulimit -f` then fails as one to a full disk does. Unlike SIG_IGN, a handler is
   * not passed on to the programs that a driver runs. */
  signal(SIGXFSZ, carry_on);
  setvbuf(stderr, NULL, _IOLBF, 0);
  int code = run_command_line(argc, argv);
  if ((fflush(stdout) != 0 || ferror(stdout)) && code == EXIT_SUCCESS) {
    return fail("cannot write to standard output: %s", strerror(errno));
  }
  return code;
}
