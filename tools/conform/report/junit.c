/* One test for each check and each registered kernel. Whatever did not pass or fail is skipped. */
#include <inttypes.h>

#include "results.h"
#include "support/text.h"

static void write_attribute(FILE *out, const char *name, const char *text) {
  fprintf(out, " %s=\"", name);
  text_xml(out, text);
  fputc('"', out);
}

static void write_property(FILE *out, const char *name, const char *text) {
  fprintf(out, "      <property name=\"%s\"", name);
  write_attribute(out, "value", text);
  fputs("/>\n", out);
}

static void write_failures(FILE *out, const kit_entry *entry) {
  const bool failed = entry->status == KIT_STATUS_FAILED;
  const kit_failure *first = entry->failures;
  while (failed && first->expected) {
    first = first->next;
  }
  fputs(failed ? "<failure" : "<skipped", out);
  if (failed) {
    write_attribute(out, "type", first->verdict.kind);
  }
  write_attribute(out, "message", failed ? first->verdict.message : first->expected);
  fputc('>', out);
  for (const kit_failure *failure = entry->failures; failure; failure = failure->next) {
    text_xml(out, failure->name);
    fputs(": ", out);
    text_xml(out, failure->verdict.message);
    kit_detail detail;
    for (int i = 0; kit_failure_detail(failure, i, &detail); i++) {
      if (detail.text) {
        fprintf(out, "\n  %s: ", detail.label);
        text_xml(out, detail.text);
      }
    }
    fputc('\n', out);
  }
  fputs(failed ? "</failure>" : "</skipped>", out);
}

static void write_entry(FILE *out, const kit_results *results, const kit_entry *entry) {
  fputs("    <testcase", out);
  write_attribute(out, "classname", results->plugin.name[0] ? results->plugin.name : "plugin");
  write_attribute(out, "name", entry->name);
  fprintf(out, " time=\"%.3f\">", entry->seconds);
  if (entry->failures) {
    write_failures(out, entry);
  } else if (entry->status > KIT_STATUS_FAILED) {
    fputs("<skipped", out);
    write_attribute(out, "message", entry->detail);
    fputs("/>", out);
  }
  if (!entry->claim) {
    fputs("<system-out>cases: ", out);
    kit_write_case_counts(out, &entry->cases);
    fputs("</system-out>", out);
  }
  fputs("</testcase>\n", out);
}

void kit_write_junit(FILE *out, const kit_results *results) {
  const kit_summary summary = kit_summarise(results);
  int64_t tests = 0, skipped = 0;
  for (int status = 0; status < KIT_STATUS_NOT_REGISTERED; status++) {
    tests += summary.checks[status] + summary.kernels[status];
    skipped += status > KIT_STATUS_FAILED ? summary.checks[status] + summary.kernels[status] : 0;
  }
  char counts[192], seed[24];
  snprintf(counts, sizeof counts,
           "name=\"tenon conform\" tests=\"%" PRId64 "\" failures=\"%" PRId64
           "\" errors=\"0\" skipped=\"%" PRId64 "\" time=\"%.3f\"",
           tests, summary.checks[KIT_STATUS_FAILED] + summary.kernels[KIT_STATUS_FAILED], skipped,
           results->seconds);
  snprintf(seed, sizeof seed, "%" PRIu64, results->seed);
  fprintf(out,
          "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n  <testsuite %s>\n"
          "    <properties>\n",
          counts, counts);
  write_property(out, "vendor", results->plugin.vendor);
  write_property(out, "version", results->plugin.version);
  write_property(out, "path", results->plugin.path);
  write_property(out, "sha256", results->sha256);
  write_property(out, "seed", seed);
  for (int i = 0; i < results->warning_count; i++) {
    write_property(out, "warning", results->warnings[i]);
  }
  fputs("    </properties>\n", out);
  for (const kit_entry *entry = results->entries; entry; entry = entry->next) {
    if (entry->status != KIT_STATUS_NOT_REGISTERED) {
      write_entry(out, results, entry);
    }
  }
  fputs("  </testsuite>\n</testsuites>\n", out);
}
