#include <inttypes.h>
#include <tenon/tenon.h>

#include "results.h"
#include "support/text.h"

static void write_text(FILE *out, const char *before, const char *key, const char *text) {
  fprintf(out, "%s\"%s\": ", before, key);
  if (text) {
    text_json(out, text);
  } else {
    fputs("null", out);
  }
}

static void write_counts(FILE *out, const kit_counts *cases) {
  fprintf(out,
          "{\"passed\": %" PRId64 ", \"failed\": %" PRId64 ", \"expected\": %" PRId64
          ", \"declined\": %" PRId64 ", \"skipped\": %" PRId64 ", \"needed_no_kernel\": %" PRId64
          "}",
          cases->passed, cases->failed, cases->expected, cases->declined, cases->skipped,
          cases->trivial);
}

static void write_plugin(FILE *out, const kit_results *results) {
  const kit_survey *plugin = &results->plugin;
  write_text(out, ",\n  \"plugin\": {", "name", plugin->name);
  write_text(out, ", ", "vendor", plugin->vendor);
  write_text(out, ", ", "version", plugin->version);
  fprintf(out, ", \"abi\": \"%d.%d\"", plugin->abi_major, plugin->abi_minor);
  write_text(out, ", ", "path", plugin->path);
  write_text(out, ", ", "sha256", results->sha256);
  fputs("},\n  \"devices\": [", out);
  for (int32_t i = 0; i < plugin->backend_count; i++) {
    write_text(out, i ? ", {" : "{", "backend", plugin->backends[i].name);
    write_text(out, ", ", "name", plugin->backends[i].device.name);
    write_text(out, ", ", "detail", plugin->backends[i].device.detail);
    fputc('}', out);
  }
  fputc(']', out);
}

static void write_entries(FILE *out, const kit_results *results, bool checks) {
  fprintf(out, ",\n  \"%s\": [", checks ? "checks" : "kernels");
  const char *before = "\n    {";
  for (const kit_entry *entry = results->entries; entry; entry = entry->next) {
    if (!entry->claim == checks || entry->status == KIT_STATUS_NOT_REGISTERED) {
      continue;
    }
    write_text(out, before, "name", entry->name);
    write_text(out, ", ", "status", kit_statuses[entry->status].name);
    if (!checks) {
      write_text(out, ", ", "backend", results->plugin.backends[entry->kernel.backend].name);
      write_text(out, ", ", "op", entry->kernel.op);
      write_text(out, ", ", "dtype", tenon_dtype_name(entry->kernel.dtype));
      fputs(entry->kernel.derived ? ", \"derived\": true" : "", out);
      fputs(", \"cases\": ", out);
      write_counts(out, &entry->cases);
    }
    write_text(out, ", ", "detail", entry->detail[0] ? entry->detail : NULL);
    fprintf(out, ", \"seconds\": %.3f}", entry->seconds);
    before = ",\n    {";
  }
  fputs("\n  ]", out);
}

static void write_failures(FILE *out, const kit_results *results, bool expected) {
  fprintf(out, ",\n  \"%s\": [", expected ? "expected_failures" : "failures");
  const char *before = "\n    {";
  for (const kit_entry *entry = results->entries; entry; entry = entry->next) {
    for (const kit_failure *failure = entry->failures; failure; failure = failure->next) {
      if (!failure->expected == expected) {
        continue;
      }
      write_text(out, before, "name", failure->name);
      write_text(out, ", ", "kind", failure->verdict.kind);
      write_text(out, ", ", "message", failure->verdict.message);
      kit_detail detail;
      for (int i = 0; kit_failure_detail(failure, i, &detail); i++) {
        if (detail.text) {
          write_text(out, ", ", detail.key, detail.text);
        }
      }
      fputc('}', out);
      before = ",\n    {";
    }
  }
  fputs("\n  ]", out);
}

void kit_write_json(FILE *out, const kit_results *results) {
  const kit_summary summary = kit_summarise(results);
  write_text(out, "{\n  ", "tenon", tenon_version());
  fprintf(out,
          ",\n  \"passed\": %s,\n  \"seed\": %" PRIu64
          ",\n  \"thorough\": %s,\n  \"filtered\": %s,\n  \"seconds\": %.3f,\n  \"cases\": ",
          summary.passed ? "true" : "false", results->seed, results->thorough ? "true" : "false",
          results->filtered ? "true" : "false", results->seconds);
  write_counts(out, &summary.cases);
  write_plugin(out, results);
  write_entries(out, results, true);
  write_entries(out, results, false);
  write_failures(out, results, false);
  write_failures(out, results, true);
  fputs(",\n  \"warnings\": [", out);
  for (int i = 0; i < results->warning_count; i++) {
    fputs(i ? ", " : "", out);
    text_json(out, results->warnings[i]);
  }
  fputs("]\n}\n", out);
}
