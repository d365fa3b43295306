#include "results.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/tenon.h>

#include "../cases/element.h"
#include "../cases/random.h"

const kit_status_text kit_statuses[KIT_STATUSES] = {
    {"passed", "ok", "passed"},      {"declined", "ok*", "passed, with some cases declined"},
    {"failed", "FAIL", "failed"},    {"expected", "xfail", "failed as expected"},
    {"skipped", "skip", "skipped"},  {"untested", "?", "untested"},
    {"withdrawn", "w", "withdrawn"}, {"not_registered", ".", "not registered"},
};

void *kit_new(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory) {
    fputs("tenon conform: out of memory\n", stderr);
    exit(1);
  }
  return memory;
}

char *kit_copy_text(const char *text) {
  return memcpy(kit_new(strlen(text) + 1), text, strlen(text) + 1);
}

kit_entry *kit_add_entry(kit_results *results, const char *name, const char *claim) {
  kit_entry **end = &results->entries;
  while (*end) {
    end = &(*end)->next;
  }
  kit_entry *entry = *end = kit_new(sizeof *entry);
  snprintf(entry->name, sizeof entry->name, "%s", name);
  entry->claim = claim;
  return entry;
}

kit_failure *kit_add_failure(kit_entry *entry, const char *name, const kit_verdict *verdict,
                             const char *expected) {
  kit_failure **end = &entry->failures;
  while (*end) {
    end = &(*end)->next;
  }
  kit_failure *failure = *end = kit_new(sizeof *failure);
  snprintf(failure->name, sizeof failure->name, "%s", name);
  failure->verdict = *verdict;
  failure->expected = expected;
  entry->status =
      expected && entry->status != KIT_STATUS_FAILED ? KIT_STATUS_EXPECTED : KIT_STATUS_FAILED;
  return failure;
}

void kit_add_warning(kit_results *results, const char *source, const char *text) {
  for (int i = 0; i < results->warning_count; i++) {
    if (strncmp(results->warnings[i], source, strlen(source)) == 0 &&
        results->warnings[i][strlen(source)] == ':') {
      return;
    }
  }
  if (*text && results->warning_count < KIT_MAX_WARNINGS) {
    snprintf(results->warnings[results->warning_count++], sizeof results->warnings[0], "%s: %.900s",
             source, text);
  }
}

void kit_results_release(kit_results *results) {
  while (results->entries) {
    kit_entry *entry = results->entries;
    results->entries = entry->next;
    while (entry->failures) {
      kit_failure *failure = entry->failures;
      entry->failures = failure->next;
      free(failure->replay);
      free(failure->found_case);
      free(failure->small_case);
      free(failure->inputs);
      free(failure->output);
      free(failure->note);
      free(failure);
    }
    free(entry);
  }
  free(results);
}

kit_summary kit_summarise(const kit_results *results) {
  kit_summary summary = {0};
  for (const kit_entry *entry = results->entries; entry; entry = entry->next) {
    (entry->claim ? summary.checks : summary.kernels)[entry->status]++;
    summary.cases.passed += entry->cases.passed;
    summary.cases.trivial += entry->cases.trivial;
    summary.cases.failed += entry->cases.failed;
    summary.cases.expected += entry->cases.expected;
    summary.cases.declined += entry->cases.declined;
    summary.cases.skipped += entry->cases.skipped;
    for (const kit_failure *failure = entry->failures; failure; failure = failure->next) {
      ++*(failure->expected ? &summary.expected_failures : &summary.failures);
    }
  }
  summary.passed = summary.failures == 0;
  return summary;
}

static void write_count(FILE *out, bool *any, int64_t count, const char *label) {
  if (count) {
    fprintf(out, "%s%" PRId64 " %s", *any ? "; " : "", count, label);
    *any = true;
  }
}

void kit_write_status_counts(FILE *out, const int64_t counts[KIT_STATUSES]) {
  bool any = false;
  for (int status = 0; status < KIT_STATUS_NOT_REGISTERED; status++) {
    write_count(out, &any, counts[status], kit_statuses[status].meaning);
  }
  fputs(any ? "" : "none", out);
}

void kit_write_case_counts(FILE *out, const kit_counts *cases) {
  bool any = false;
  write_count(out, &any, cases->passed, "passed");
  write_count(out, &any, cases->failed, "failed");
  write_count(out, &any, cases->expected, "failed as expected");
  write_count(out, &any, cases->declined, "declined");
  write_count(out, &any, cases->skipped, "skipped");
  write_count(out, &any, cases->trivial, "needed no kernel");
  fputs(any ? "" : "none", out);
}

bool kit_shows_dtype(const kit_results *results, tenon_dtype dtype) {
  const bool is_basic = kit_format_of(dtype).class != KIT_OPAQUE;
  for (const kit_entry *entry = results->entries; entry; entry = entry->next) {
    if (!entry->claim && entry->kernel.dtype == dtype &&
        (is_basic || entry->status != KIT_STATUS_NOT_REGISTERED)) {
      return true;
    }
  }
  return false;
}

static bool in_row(const kit_entry *row, const kit_entry *entry) {
  return !entry->claim && entry->kernel.backend == row->kernel.backend &&
         strcmp(entry->kernel.op, row->kernel.op) == 0;
}

const kit_entry *kit_next_row(const kit_results *results, const kit_entry *row) {
  const kit_entry *entry = row ? row : results->entries;
  while (entry && (entry->claim || (row && in_row(row, entry)))) {
    entry = entry->next;
  }
  return entry;
}

const kit_entry *kit_cell(const kit_entry *row, tenon_dtype dtype) {
  for (const kit_entry *entry = row; entry && in_row(row, entry); entry = entry->next) {
    if (entry->kernel.dtype == dtype) {
      return entry;
    }
  }
  return NULL;
}

const char *kit_mark(const kit_entry *cell) {
  return cell->kernel.derived && cell->status == KIT_STATUS_PASSED
             ? KIT_DERIVED_MARK
             : kit_statuses[cell->status].mark;
}

int kit_row_title_length(const kit_entry *row) {
  return (int)(strlen(row->name) - strlen(tenon_dtype_name(row->kernel.dtype)) - 1);
}

bool kit_failure_detail(const kit_failure *failure, int index, kit_detail *out_detail) {
  const kit_detail details[] = {{"known", "expected", failure->expected},
                                {"case", "case", failure->small_case},
                                {"shrunk from", "shrunk_from", failure->found_case},
                                {"inputs", "inputs", failure->inputs},
                                {"output", "output", failure->output},
                                {"note", "note", failure->note},
                                {"replay", "replay", failure->replay}};
  if (index < KIT_LENGTH(details)) {
    *out_detail = details[index];
  }
  return index < KIT_LENGTH(details);
}
