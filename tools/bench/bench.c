#include "bench.h"

#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "measure.h"
#include "primitives.h"
#include "support/text.h"

static const char help[] =
    "Usage: tenon bench [--backend B] [--json] [OPTION...]\n"
    "\n"
    "Times 30 workloads, each in turns with the fastest plain copy of as many bytes (the\n"
    "ceiling), and the cost of one call. Each result is checked before it is timed.\n"
    "\n"
    "  --backend B     NAME or NAME:INDEX; by default TENON_BACKEND, else cpu\n"
    "  --json          print JSON and not a table\n"
    "  --only NAMES    only the workloads that match one of these comma-separated parts of a\n"
    "                  name or shell patterns\n"
    "  --extra         add the variants, named WORKLOAD@VARIANT: other dtypes, sizes and data\n"
    "  --primitives    time the twelve primitives in place of the 30 workloads\n"
    "  --list          print the names and stop\n"
    "  --rounds N      timings of each (default 11)\n"
    "  --scale N       make the tensors N times as large (default 1, or 4 on a GPU)\n"
    "\n"
    "Example:\n"
    "  tenon bench --only cummax/,stack/inner\n";

typedef struct {
  const char *backend, *only;
  bool json, extra, primitives, list;
  long rounds, scale;
} request;

enum { MOST_SCALE = 100, GO_ON = -1 };

static void complain(const char *subject, const char *text) {
  text_terminal_format(stderr, "tenon bench: %s%s%s", subject, *subject ? ": " : "", text);
  fputc('\n', stderr);
}

static int wrong_usage(const char *subject, const char *text) {
  complain(subject, text);
  fputs("Try 'tenon bench --help'.\n", stderr);
  return 2;
}

static int read_count(const char *option, const char *text, long most, long *out_count) {
  char *rest = NULL;
  *out_count = strtol(text, &rest, 10);
  if (*rest || *out_count < 1 || *out_count > most) {
    problem why;
    problem_describe(&why, "%s is \"%s\", but it must be a whole number from 1 to %ld", option,
                     text, most);
    return wrong_usage("", why.text);
  }
  return GO_ON;
}

/* Returns an exit code, or GO_ON. */
static int read_request(int argc, char **argv, request *r) {
  static const struct option options[] = {
      {"backend", required_argument, NULL, 'b'}, {"json", no_argument, NULL, 'j'},
      {"only", required_argument, NULL, 'o'},    {"extra", no_argument, NULL, 'e'},
      {"primitives", no_argument, NULL, 'p'},    {"list", no_argument, NULL, 'l'},
      {"rounds", required_argument, NULL, 'r'},  {"scale", required_argument, NULL, 's'},
      {"help", no_argument, NULL, 'h'},          {NULL, 0, NULL, 0}};
  int code = GO_ON;
  optind = 0;
  for (int at = 1, option;
       code == GO_ON && (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;
       at = optind) {
    switch (option) {
    case 'b': r->backend = optarg; break;
    case 'j': r->json = true; break;
    case 'o': r->only = optarg; break;
    case 'e': r->extra = true; break;
    case 'p': r->primitives = true; break;
    case 'l': r->list = true; break;
    case 'r': code = read_count("--rounds", optarg, MOST_ROUNDS, &r->rounds); break;
    case 's': code = read_count("--scale", optarg, MOST_SCALE, &r->scale); break;
    case 'h': fputs(help, stdout); return 0;
    case ':': return wrong_usage(argv[at], "this option needs a value");
    default: return wrong_usage(argv[at], "unknown option");
    }
  }
  if (code == GO_ON && r->primitives && r->extra) {
    return wrong_usage("--extra", "the primitives have no variants");
  }
  return code == GO_ON && optind < argc
             ? wrong_usage(argv[optind], "unexpected argument; to pick workloads, use --only")
             : code;
}

static bool matches(const char *name, const char *patterns) {
  for (const char *rest = patterns; *rest; rest += *rest == ',') {
    char pattern[128];
    const size_t length = strcspn(rest, ",");
    snprintf(pattern, sizeof pattern, "%.*s", (int)length, rest);
    if (length && (strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0)) {
      return true;
    }
    rest += length;
  }
  return false;
}

/* Gives the first wanted workload from *index on, and moves the index past it. */
static bool next_wanted(const request *r, size_t *index, workload *out_workload) {
  const bool extra = r->extra || (r->only && strchr(r->only, '@'));
  while (r->primitives
             ? primitive_at((*index)++, out_workload)
             : (extra || *index < STANDARD_WORKLOADS) && workload_at((*index)++, out_workload)) {
    if (!r->only || matches(out_workload->name, r->only)) {
      return true;
    }
  }
  return false;
}

static double fraction_of(const measurement *m) { return m->limit.median / m->tenon.median; }

static void print_start(const request *r, const tenon_device *device) {
  const tenon_device_info *info = tenon_device_describe(device);
  if (!r->json) {
    text_terminal_format(stdout, "%s: %s (%s)", tenon_device_name(device), info->name,
                         info->detail);
    printf("\n\n%-36s %10s %7s %7s %8s %8s\n", "workload", "ms", "spread", "GB/s", "ceiling",
           "fraction");
    return;
  }
  fputs("{\n  \"device\": ", stdout);
  text_json(stdout, tenon_device_name(device));
  fputs(",\n  \"name\": ", stdout);
  text_json(stdout, info->name);
  fputs(",\n  \"detail\": ", stdout);
  text_json(stdout, info->detail);
  printf(",\n  \"rounds\": %ld,\n  \"scale\": %ld,\n  \"workloads\": [", r->rounds, r->scale);
}

static void print_workload(const request *r, const measurement *m, bool is_first) {
  if (r->json) {
    printf("%s\n    {\"name\": \"%s\", \"seconds\": %.6g, \"bytes\": %" PRId64
           ", \"ceiling_fraction\": %.4g, \"spread\": %.3f, \"ceiling_seconds\": %.6g, "
           "\"ceiling_spread\": %.3f, \"ceiling_method\": \"%s\", \"output_bytes\": %" PRId64
           ", \"added_bytes\": %" PRId64 ", \"fell_back\": %s",
           is_first ? "" : ",", m->load.name, m->tenon.median, m->bytes, fraction_of(m),
           m->tenon.spread, m->limit.median, m->limit.spread, m->method, m->output_bytes,
           m->added_bytes, m->fell_back ? "true" : "false");
    if (r->primitives) {
      printf(", \"derived\": %s, \"flops\": %" PRId64, m->derived ? "true" : "false", m->flops);
    }
    putchar('}');
  } else {
    const double gigabytes = (double)m->bytes * 1e-9;
    printf("%-36s %10.4f %6.0f%% %7.1f %8.1f %7.0f%%", m->load.name, m->tenon.median * 1e3,
           m->tenon.spread * 100, gigabytes / m->tenon.median, gigabytes / m->limit.median,
           fraction_of(m) * 100);
    if (m->flops) {
      printf("  %.1f GFLOP/s", (double)m->flops * 1e-9 / m->tenon.median);
    }
    puts(m->fell_back ? "  (fell back to the CPU)" : m->derived ? "  (derived)" : "");
  }
  fflush(stdout);
}

/* A figure that could not be measured is NaN. */
static void print_end(const request *r, double mean, double dispatch_ns) {
  if (r->json) {
    fputs("\n  ],\n  \"geometric_mean\": ", stdout);
    isnan(mean) ? printf("null") : printf("%.4g", mean);
    fputs(",\n  \"dispatch_ns\": ", stdout);
    isnan(dispatch_ns) ? printf("null") : printf("%.1f", dispatch_ns);
    fputs("\n}\n", stdout);
    return;
  }
  if (!isnan(mean)) {
    printf("\ngeometric mean: %.0f%% of the ceiling\n", mean * 100);
  }
  if (!isnan(dispatch_ns)) {
    printf("dispatch: %.0f ns\n", dispatch_ns);
  }
}

/* A workload that fails is reported and left out, and the others still run. */
static int run(const request *r, testbed *s) {
  problem why;
  int code = 0;
  int done = 0;
  double log_sum = 0;
  workload load;
  print_start(r, s->device);
  for (size_t index = 0; next_wanted(r, &index, &load);) {
    measurement m;
    workload_scale(&load, r->scale);
    if (measure_workload(s, &load, (int)r->rounds, &m, &why)) {
      print_workload(r, &m, done++ == 0);
      log_sum += log(fraction_of(&m));
    } else {
      complain(load.name, why.text);
      code = 1;
    }
  }
  timing dispatch = {NAN, 0};
  if (!measure_dispatch(s, &dispatch, &why)) {
    complain("dispatch", why.text);
    code = 1;
  }
  /* Memory does not bound every primitive, so their fractions have no useful mean. */
  print_end(r, done && !r->primitives ? exp(log_sum / done) : NAN, dispatch.median * 1e9);
  return code;
}

int bench_main(int argc, char **argv) {
  request r = {.rounds = 11};
  int code = read_request(argc, argv, &r);
  if (code != GO_ON) {
    return code;
  }
  workload load;
  if (!next_wanted(&r, &(size_t){0}, &load)) {
    return wrong_usage(r.only ? r.only : "",
                       r.primitives ? "no workload matches; --list --primitives shows their names"
                                    : "no workload matches; --list --extra shows their names");
  }
  if (r.list) {
    for (size_t index = 0; next_wanted(&r, &index, &load);) {
      puts(load.name);
    }
    return 0;
  }
  testbed s;
  problem why;
  if (testbed_open(&s, r.backend, NULL, &why)) {
    r.scale = r.scale ? r.scale : s.limit->is_gpu ? 4 : 1;
    code = run(&r, &s);
  } else {
    fputs("tenon bench: ", stderr);
    text_terminal_lines(stderr, "", why.text);
    code = 1;
  }
  testbed_close(&s);
  return code;
}
