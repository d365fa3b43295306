#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tenon/tenon.h>

#include "../contract/contract.h"

void kit_print_help(FILE *out) {
  fputs(
      "Usage: tenon conform [BACKEND | PLUGIN.so] [options]\n"
      "\n"
      "Checks a plugin against the ABI's contract, and each of its kernels against a reference.\n"
      "With no argument it checks the selected backend. A file beats any plugin of the same name.\n"
      "\n"
      "What to run:\n"
      "  --backend NAME    the same as naming the backend\n"
      "  --device N        this device and no other (by default 0, with a few cases on the rest)\n"
      "  --op LIST         only the kernels of these ops, such as stack,pad3d\n"
      "  --dtype LIST      only the kernels for these dtypes\n"
      "  --check LIST      only these contract checks, or 'all'; adds to --op and --dtype\n"
      "  --case TEXT       only this case, as a failure's replay command gives it\n"
      "  --seed N          for the random cases (default 0)\n"
      "  --cases FILE      also these cases, which is how a plugin's own ops are checked\n"
      "  --lose NAME=VALUE a setting under which the device gets lost, for that check\n"
      "  --quick           a sample of the cases, and none of the large ones\n"
      "  --thorough        many more cases, and tensors past 2^31 elements\n"
      "\n"
      "How to judge:\n"
      "  --require PROFILE fail on a missing kernel: cpu, gpu, xpu, custom, primitives or a file\n"
      "  --expect FILE     known failures, each line a name and a reason; a pass then fails\n"
      "  --strict          fail on a warning, and on anything that the plugin or its driver "
      "prints\n"
      "  --allow-leak LIST bytes a repeat that may be lost: restart=N, leaks=N, kernels=N\n"
      "  --timeout SECONDS for one call into the plugin (default 30; 0 for no limit)\n"
      "  --in-process      start no child process, for debuggers; nothing stops a crash or hang\n"
      "\n"
      "What to write:\n"
      "  --json FILE, --junit FILE, --html FILE    reports; - is standard output\n"
      "  --save FOLDER     for the inputs of failing cases (default conform-failures)\n"
      "\n"
      "Exits with 0 if the plugin passes, 1 if it fails and 2 on wrong usage.\n"
      "\n"
      "Example:\n"
      "  tenon conform ./libtenon_acme.so --require custom --html report.html\n",
      out);
}

static bool parse_number(const char *what, const char *text, uint64_t most, uint64_t *number,
                         problem *why) {
  char *end;
  errno = 0;
  *number = strtoull(text, &end, 10);
  return (isdigit((unsigned char)*text) && !*end && !errno && *number <= most) ||
         PROBLEM(why, "%s is '%s', but must be a whole number from 0 to %llu", what, text,
                 (unsigned long long)most);
}

static bool parse_device(const char *what, const char *text, kit_target *target, problem *why) {
  uint64_t index;
  if (!parse_number(what, text, INT32_MAX, &index, why)) {
    return false;
  }
  target->device = (int32_t)index;
  target->one_device = true;
  return true;
}

static bool parse_target(const char *text, kit_target *target, problem *why) {
  if (strchr(text, '/') || strstr(text, ".so")) {
    return snprintf(target->path, sizeof target->path, "%s", text) < (int)sizeof target->path ||
           PROBLEM(why, "the plugin's path is longer than %d bytes", PATH_MAX - 1);
  }
  const size_t length = strcspn(text, ":");
  if (length == 0 || length >= sizeof target->name) {
    return PROBLEM(why, "'%s' is neither a backend's name nor the path of a plugin", text);
  }
  memcpy(target->name, text, length);
  return !text[length] || target->one_device ||
         parse_device("the backend's device", text + length + 1, target, why);
}

static bool parse_leaks(const char *text, kit_target *target, problem *why) {
  static const char *const places[KIT_LEAK_PLACES] = {"restart=", "leaks=", "kernels="};
  char item[2 * KIT_NAME_SIZE];
  for (const char *rest = text; kit_next_name(&rest, item);) {
    int place = 0;
    while (place < KIT_LEAK_PLACES &&
           strncasecmp(item, places[place], strlen(places[place])) != 0) {
      place++;
    }
    uint64_t bytes;
    if (place == KIT_LEAK_PLACES) {
      return PROBLEM(why, "--allow-leak is '%s', but must be restart=N, leaks=N or kernels=N",
                     item);
    }
    if (!parse_number("--allow-leak", item + strlen(places[place]), INT32_MAX, &bytes, why)) {
      return false;
    }
    target->leaks[place] = (int64_t)bytes;
  }
  return true;
}

static bool check_filters(const kit_options *options, problem *why) {
  if (options->target.quick && options->target.thorough) {
    return PROBLEM(why, "--quick and --thorough exclude each other");
  }
  char name[2 * KIT_NAME_SIZE];
  tenon_dtype dtype;
  for (const char *rest = options->dtypes; rest && kit_next_name(&rest, name);) {
    if (tenon_dtype_parse(name, &dtype) != TENON_OK) {
      return PROBLEM(why, "--dtype: %s", tenon_last_error());
    }
  }
  for (const char *rest = options->checks; rest && kit_next_name(&rest, name);) {
    char known[1024] = "all";
    for (int64_t i = 0; kit_check_at(i); i++) {
      snprintf(known + strlen(known), sizeof known - strlen(known), ", %s", kit_check_at(i)->name);
    }
    if (!kit_filter_has(known, name)) {
      return PROBLEM(why, "--check is '%s', but must be among %s", name, known);
    }
  }
  return !options->has_case || !(options->ops || options->dtypes) ||
         PROBLEM(why, "--case names its own op and dtype, so it takes no --op or --dtype");
}

static bool parse_option(int letter, const char *value, kit_options *options, problem *why) {
  char *end;
  problem inner;
  switch (letter) {
  case 'h': options->wants_help = true; return true;
  case 'T': options->target.thorough = true; return true;
  case 'q': options->target.quick = true; return true;
  case 'x': options->strict = true; return true;
  case 'C': options->cases = value; return true;
  case 'L': options->leaks = value; return parse_leaks(value, &options->target, why);
  case 'l':
    return (strchr(value + 1, '=') && snprintf(options->target.lose, sizeof options->target.lose,
                                               "%s", value) < (int)sizeof options->target.lose) ||
           PROBLEM(why, "--lose is '%s', but must be NAME=VALUE, in under %zu bytes", value,
                   sizeof options->target.lose);
  case 'i': options->in_process = true; return true;
  case 'o': options->ops = value; return true;
  case 'y': options->dtypes = value; return true;
  case 'k': options->checks = value; return true;
  case 'r': options->require = value; return true;
  case 'e': options->expect = value; return true;
  case 'S': options->save = value; return true;
  case 'J': options->reports[KIT_JSON] = value; return true;
  case 'U': options->reports[KIT_JUNIT] = value; return true;
  case 'H': options->reports[KIT_HTML] = value; return true;
  case 'd': return parse_device("--device", value, &options->target, why);
  case 's': return parse_number("--seed", value, UINT64_MAX, &options->seed, why);
  case 'c':
    options->has_case = true;
    return kit_case_parse(value, &options->test, &inner) ||
           PROBLEM(why, "--case: %.4000s", inner.text);
  default:
    options->timeout = strtod(value, &end);
    options->timeout_given = true;
    return (end != value && !*end && options->timeout >= 0 && options->timeout <= 1e6) ||
           PROBLEM(why, "--timeout is '%s', but must be from 0 to 1000000 seconds", value);
  }
}

bool kit_parse_options(int argc, char **argv, kit_options *options, problem *why) {
  static const struct option known[] = {{"help", 0, NULL, 'h'},
                                        {"backend", 1, NULL, 'b'},
                                        {"device", 1, NULL, 'd'},
                                        {"op", 1, NULL, 'o'},
                                        {"dtype", 1, NULL, 'y'},
                                        {"check", 1, NULL, 'k'},
                                        {"case", 1, NULL, 'c'},
                                        {"seed", 1, NULL, 's'},
                                        {"thorough", 0, NULL, 'T'},
                                        {"require", 1, NULL, 'r'},
                                        {"expect", 1, NULL, 'e'},
                                        {"timeout", 1, NULL, 't'},
                                        {"json", 1, NULL, 'J'},
                                        {"junit", 1, NULL, 'U'},
                                        {"html", 1, NULL, 'H'},
                                        {"save", 1, NULL, 'S'},
                                        {"in-process", 0, NULL, 'i'},
                                        {"quick", 0, NULL, 'q'},
                                        {"strict", 0, NULL, 'x'},
                                        {"cases", 1, NULL, 'C'},
                                        {"allow-leak", 1, NULL, 'L'},
                                        {"lose", 1, NULL, 'l'},
                                        {0}};
  *options = (kit_options){.timeout = KIT_DEFAULT_TIMEOUT, .save = "conform-failures"};
  const char *target = NULL;
  optind = opterr = 0;
  for (int letter, index = 0; (letter = getopt_long(argc, argv, "-:h", known, &index)) != -1;) {
    if (letter == '?' || letter == ':') {
      return PROBLEM(why, letter == ':' ? "%s needs a value" : "there is no option %s",
                     argv[optind - 1]);
    }
    if (letter == 1 || letter == 'b') {
      if (target) {
        return PROBLEM(why, "it checks one plugin, but was given '%s' and '%s'", target, optarg);
      }
      target = optarg;
    } else if (optarg && !*optarg) {
      return PROBLEM(why, "--%s needs a value", known[index].name);
    } else if (!parse_option(letter, optarg ? optarg : "", options, why)) {
      return false;
    }
  }
  if (argc - optind > !target) {
    return PROBLEM(why, "it checks one plugin, but was also given '%s'", argv[argc - 1]);
  }
  const char *selected = getenv("TENON_BACKEND");
  target = target                  ? target
           : optind < argc         ? argv[optind]
           : selected && *selected ? selected
                                   : "cpu";
  return options->wants_help ||
         (parse_target(target, &options->target, why) && check_filters(options, why));
}
