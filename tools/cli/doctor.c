/* tenon doctor */
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"
#include "support/text.h"

static const char indent[] = "              ";

static void print_entry(const char *verdict, const char *text) {
  printf("  %-9s ", verdict);
  text_terminal(stdout, text);
  putchar('\n');
}

static void print_detail(const char *label, const char *text) {
  if (*text) {
    printf("%s%s", indent, label);
    text_terminal_hanging(stdout, indent, text);
    putchar('\n');
  }
}

static void print_settings(void) {
  int count = 0;
  puts("\nSettings");
  for (char **entry = environ; *entry; entry++) {
    if (strncmp(*entry, "TENON_", strlen("TENON_")) == 0) {
      text_terminal_format(stdout, "  %s", *entry);
      putchar('\n');
      count++;
    }
  }
  if (count == 0) {
    puts("  no TENON_ variable is set");
  }
}

static int is_misnamed(const struct dirent *entry) {
  const char *name = entry->d_name;
  return fnmatch("libtenon_*.so", name, 0) != 0 && fnmatch("libtenon.so*", name, 0) != 0 &&
         (fnmatch("*.so", name, 0) == 0 || fnmatch("libtenon_*.so.*", name, 0) == 0);
}

/* A wrong file name is a common reason for a missing plugin, and the search passes it in silence.
 */
static void print_misnamed(const char *folder) {
  enum { MOST = 5 };
  struct dirent **entries = NULL;
  int count = scandir(folder, &entries, is_misnamed, alphasort);
  for (int i = 0; i < count; i++) {
    if (i < MOST) {
      print_detail("ignored, as it is not named libtenon_NAME.so: ", entries[i]->d_name);
    }
    free(entries[i]);
  }
  if (count > MOST) {
    printf("%sand %d more of that kind\n", indent, count - MOST);
  }
  free(entries);
}

static void print_finding(const tenon_finding *finding) {
  static const char *const verdicts[] = {[TENON_FOUND_FOLDER] = "searched",
                                         [TENON_FOUND_LOADED] = "loaded",
                                         [TENON_FOUND_REPEATED] = "repeated",
                                         [TENON_FOUND_SHADOWED] = "shadowed"};
  bool is_known = (size_t)finding->outcome < sizeof verdicts / sizeof *verdicts;
  printf("  %-9s ", is_known ? verdicts[finding->outcome] : "FAILED");
  text_terminal_format(stdout, "%s (%s)", finding->path, finding->source);
  putchar('\n');
  if (*finding->name) {
    text_terminal_format(stdout, "%s%s, version %s, by %s; ABI %d.%d; ", indent, finding->name,
                         *finding->version ? finding->version : "unknown",
                         *finding->vendor ? finding->vendor : "an unnamed vendor",
                         finding->abi_major, finding->abi_minor);
    if (finding->is_backend) {
      printf("%s backend\n", class_name(finding->device_class));
    } else {
      puts("no devices of its own");
    }
  }
  print_detail("why: ", finding->reason);
  print_detail("what to do: ", finding->advice);
  text_terminal_lines(stdout, "              note: ", finding->notes);
  if (finding->outcome == TENON_FOUND_FOLDER) {
    print_misnamed(finding->path);
  }
}

static void show_backend(const tenon_finding *backend, const probe *found, void *context) {
  int *problems = context;
  if (found->device_count == 0) {
    print_entry("NO DEVICE", backend->name);
    print_detail("why: ", found->error);
    ++*problems;
  }
  for (int32_t i = 0; i < found->device_count; i++) {
    const probed_device *device = &found->devices[i];
    char title[320];
    snprintf(title, sizeof title, "%s:%d  %s%s", backend->name, i, device->info.name,
             device->selected ? "  (selected)" : "");
    print_entry(*device->error ? "FAILED" : "opened", title);
    print_detail("", device->info.detail);
    if (!*device->error) {
      print_detail(device->op ? "gave the right answer for " : "copies work; no kernel was tried",
                   device->op ? device->op : " (it has none for a simple built-in op)");
    }
    print_detail("why: ", device->error);
    *problems += *device->error != '\0';
  }
}

/* For each primitive that the backend lacks: the ops that wait for it alone, and for it at all. */
static void print_next_primitive(const tenon_runtime *runtime, const char *backend) {
  int alone[32] = {0}, at_all[32] = {0}, runs = 0, total = 0;
  const tenon_op *op;
  for (size_t i = 0; (op = tenon_op_at(runtime, i)) && !tenon_op_plugin(op); i++, total++) {
    const char *dtypes = tenon_op_schema(op)->dtypes;
    const tenon_dtype dtype = !dtypes || strstr(dtypes, "float32") ? TENON_FLOAT32
                              : strstr(dtypes, "int32")            ? TENON_INT32
                                                                   : TENON_BOOL;
    const uint32_t lacking = tenon_backend_lacks(op, backend, dtype);
    runs += !lacking;
    for (size_t k = 0; tenon_primitive_at(k); k++) {
      alone[k] += lacking == 1U << k;
      at_all[k] += (int)(lacking >> k & 1);
    }
  }
  printf("\nPrimitives\n  %s runs %d of the %d built-in ops with no fallback, counting float32 "
         "where an op has it.\n",
         backend, runs, total);
  size_t best = 0;
  for (size_t k = 1; tenon_primitive_at(k); k++) {
    best =
        alone[k] > alone[best] || (alone[k] == alone[best] && at_all[k] > at_all[best]) ? k : best;
  }
  if (at_all[best]) {
    printf("  Write the primitive %s next: it unlocks %d more, and %d need it in all.\n",
           tenon_primitive_at(best), alone[best], at_all[best]);
  }
}

static int examine(const invocation *call) {
  (void)call;
  printf("tenon %s, plugin ABI %d.%d\n", tenon_version(), TENON_ABI_MAJOR, TENON_ABI_MINOR);
  print_settings();
  /* A remembered trial says how a plugin fared once, and the question is how it fares now. */
  if (setenv("TENON_TRIAL_CACHE", "0", 1) != 0) {
    return fail("out of memory");
  }
  tenon_runtime *runtime = start_runtime();
  if (!runtime) {
    return fail("%s", tenon_last_error());
  }

  int problems = 0;
  const tenon_finding *finding;
  puts("\nPlugins, in the order of the search");
  for (size_t i = 0; (finding = tenon_finding_at(runtime, i)); i++) {
    print_finding(finding);
    problems += finding->outcome == TENON_FOUND_FAILED;
  }
  puts("\nDevices");
  problem why;
  bool works = probe_backends(runtime, true, show_backend, &problems, &why);
  const tenon_finding *selected =
      find_backend(runtime, backend_setting() ? backend_setting() : "cpu");
  if (selected) {
    print_next_primitive(runtime, selected->name);
  }
  tenon_runtime_release(runtime);

  if (!works) {
    puts("\nThe selected device does not work.");
    return fail("%s", why.text);
  }
  if (problems) {
    printf("\nThe selected device works. Problems elsewhere, marked in capitals above: %d.\n",
           problems);
  } else {
    puts("\nNo problem found.");
  }
  return EXIT_SUCCESS;
}

const command doctor_command = {
    .name = "doctor",
    .summary = "explain which plugins and devices work, and why the others do not",
    .help =
        "Usage: tenon doctor [--backend B]\n\n"
        "Shows every place that is searched for plugins, every file found there, why each did\n"
        "or did not load, and what to do. Then it opens each device, runs a kernel there and\n"
        "checks the answer, and says which primitive would unlock the most ops on the selected\n"
        "backend. The exit code is 1 if the selected device does not work.\n\n"
        "Options:\n"
        "  --backend B   select B or B:INDEX; overrides TENON_BACKEND\n\n"
        "Example:\n"
        "  TENON_PLUGIN_PATH=$PWD/acme tenon doctor --backend acme\n",
    .alone = examine,
};
