#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/tenon.h>
#include <unistd.h>

#include "results.h"
#include "support/text.h"

enum { MOST_IN_FULL = 12 };

static void write_mark(FILE *out, kit_status status, int width, const char *text) {
  static const char *const colours[KIT_STATUSES] = {"32", "32", "1;31", "33", "33", "33", "2", "2"};
  if (isatty(fileno(out)) && !getenv("NO_COLOR")) {
    fprintf(out, "\033[%sm%*s\033[0m", colours[status], width, text);
  } else {
    fprintf(out, "%*s", width, text);
  }
}

static void write_heading(FILE *out, const kit_results *results) {
  const kit_survey *plugin = &results->plugin;
  if (plugin->name[0]) {
    text_terminal_format(out, "plugin   %s %s (%s), ABI %d.%d", plugin->name, plugin->version,
                         plugin->vendor, plugin->abi_major, plugin->abi_minor);
    fputc('\n', out);
  }
  if (plugin->path[0]) {
    text_terminal_format(out, "file     %s", plugin->path);
    fprintf(out, "\nsha256   %s\n", results->sha256);
  }
  for (int32_t i = 0; i < plugin->backend_count; i++) {
    const tenon_device_info *device = &plugin->backends[i].device;
    text_terminal_format(out, "device   %s: %s%s%s", plugin->backends[i].name, device->name,
                         device->detail[0] ? ", " : "", device->detail);
    fputc('\n', out);
  }
  fprintf(out, "seed     %" PRIu64 "%s\n\n", results->seed, results->thorough ? ", thorough" : "");
}

static void write_checks(FILE *out, const kit_results *results) {
  for (const kit_entry *entry = results->entries; entry; entry = entry->next) {
    if (entry->claim) {
      write_mark(out, entry->status, -6, kit_statuses[entry->status].mark);
      text_terminal_format(out, "%-25s %s", entry->name,
                           entry->status == KIT_STATUS_SKIPPED ? entry->detail : entry->claim);
      fputc('\n', out);
    }
  }
}

/* Such as "bf16" for bfloat16. */
static void write_short_name(FILE *out, tenon_dtype dtype) {
  const char *name = tenon_dtype_name(dtype);
  char text[32];
  if (strchr(name, '_')) {
    snprintf(text, sizeof text, "%.4s", strchr(name, '_') + 1);
  } else {
    snprintf(text, sizeof text, "%.*s%s",
             dtype == TENON_BOOL       ? 4
             : dtype == TENON_BFLOAT16 ? 2
                                       : 1,
             name, name + strcspn(name, "0123456789"));
  }
  fprintf(out, "%6s", text);
}

static void write_matrix(FILE *out, const kit_results *results) {
  int width = 0;
  for (const kit_entry *row = NULL; (row = kit_next_row(results, row));) {
    width = kit_row_title_length(row) > width ? kit_row_title_length(row) : width;
  }
  if (width == 0) {
    return;
  }
  bool used[KIT_STATUSES] = {false}, any_derived = false;
  const kit_entry *row = NULL;
  fputc('\n', out);
  do {
    text_terminal_format(out, "%-*.*s", width, row ? kit_row_title_length(row) : 0,
                         row ? row->name : "");
    tenon_dtype dtype;
    for (size_t i = 0; (dtype = tenon_dtype_at(i)); i++) {
      const kit_entry *cell = row ? kit_cell(row, dtype) : NULL;
      if (!kit_shows_dtype(results, dtype)) {
        continue;
      }
      if (cell) {
        write_mark(out, cell->status, 6, kit_mark(cell));
        any_derived |= cell->kernel.derived && cell->status == KIT_STATUS_PASSED;
        used[cell->status] = true;
      } else if (row) {
        fprintf(out, "%6s", "");
      } else {
        write_short_name(out, dtype);
      }
    }
    fputc('\n', out);
  } while ((row = kit_next_row(results, row)));
  const char *separator = "\n";
  for (int status = 0; status < KIT_STATUSES; status++) {
    if (used[status]) {
      fprintf(out, "%s%s = %s", separator, kit_statuses[status].mark, kit_statuses[status].meaning);
      separator = "   ";
    }
  }
  fputs(any_derived ? "   " KIT_DERIVED_MARK " = " KIT_DERIVED_MEANING "\n" : "\n", out);
}

/* One line for each op and status that has a reason to give. */
static void write_reasons(FILE *out, const kit_results *results) {
  for (const kit_entry *row = NULL; (row = kit_next_row(results, row));) {
    bool given[KIT_STATUSES] = {false};
    tenon_dtype dtype;
    for (size_t i = 0; (dtype = tenon_dtype_at(i)); i++) {
      const kit_entry *cell = kit_cell(row, dtype);
      if (cell && cell->detail[0] && !given[cell->status]) {
        given[cell->status] = true;
        text_terminal_format(out, "%s: %s", cell->name, cell->detail);
        fputc('\n', out);
      }
    }
  }
}

static void write_failure(FILE *out, const kit_failure *failure) {
  fputc('\n', out);
  write_mark(out, failure->expected ? KIT_STATUS_EXPECTED : KIT_STATUS_FAILED, 0,
             failure->expected ? "EXPECTED " : "FAILED ");
  text_terminal_format(out, "%s (%s)", failure->name, failure->verdict.kind);
  fputc('\n', out);
  text_terminal_lines(out, "  ", failure->verdict.message);
  kit_detail detail;
  for (int i = 0; kit_failure_detail(failure, i, &detail); i++) {
    if (detail.text) {
      const bool is_block = detail.text == failure->output;
      fprintf(out, "  %s:%s", detail.label, is_block ? "\n" : " ");
      if (is_block) {
        text_terminal_lines(out, "    | ", detail.text);
      } else if (detail.text == failure->replay) {
        /* It is already safe to show, and must stay exact. */
        fprintf(out, "%s\n", detail.text);
      } else {
        text_terminal(out, detail.text);
        fputc('\n', out);
      }
    }
  }
}

static void write_failures(FILE *out, const kit_results *results, bool expected) {
  int shown = 0, left = 0;
  for (const kit_entry *entry = results->entries; entry; entry = entry->next) {
    for (const kit_failure *failure = entry->failures; failure; failure = failure->next) {
      if (!failure->expected == expected) {
        continue;
      }
      if ((failure->replay || failure == entry->failures) && shown < MOST_IN_FULL) {
        write_failure(out, failure);
        shown++;
      } else {
        left++;
      }
    }
  }
  if (left) {
    fprintf(out, "\n%d more %sfailures are left out here; --json and --html list them all.\n", left,
            expected ? "expected " : "");
  }
}

void kit_write_terminal(FILE *out, const kit_results *results) {
  const kit_summary summary = kit_summarise(results);
  write_heading(out, results);
  write_checks(out, results);
  write_matrix(out, results);
  write_reasons(out, results);
  write_failures(out, results, true);
  write_failures(out, results, false);
  for (int i = 0; i < results->warning_count; i++) {
    fputs(i ? "warning: " : "\nwarning: ", out);
    text_terminal(out, results->warnings[i]);
    fputc('\n', out);
  }
  fputs("\nchecks   ", out);
  kit_write_status_counts(out, summary.checks);
  fputs("\nkernels  ", out);
  kit_write_status_counts(out, summary.kernels);
  fputs("\ncases    ", out);
  kit_write_case_counts(out, &summary.cases);
  fputc('\n', out);
  write_mark(out, summary.passed ? KIT_STATUS_PASSED : KIT_STATUS_FAILED, 0,
             summary.passed ? "PASSED" : "FAILED");
  fprintf(out, " in %.1f s%s\n", results->seconds,
          results->filtered ? " (only the chosen part of the kit ran)" : "");
}
