/* One page with no script and nothing to fetch; its policy forbids both. */
#include <inttypes.h>
#include <tenon/tenon.h>

#include "results.h"
#include "support/text.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<style>\n"
    ":root{color-scheme:light dark;--text:#1c2128;--faint:#59636e;--page:#fff;--line:#d8dee4;"
    "--good:#d9f5e0;--bad:#ffd6d3;--mixed:#fff1c2}\n"
    "@media(prefers-color-scheme:dark){:root{--text:#e6edf3;--faint:#9aa4af;--page:#0f1319;"
    "--line:#303842;--good:#12391f;--bad:#5c1a1a;--mixed:#45370c}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;color:var(--text);background:var(--page);"
    "max-width:76rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}\n"
    "h1{font-size:1.6rem}h1 span{padding:.1em .5em;border-radius:.3em}\n"
    "h2{font-size:1.2rem;margin-top:2rem}h3{font-size:1rem;margin:0}\n"
    "dl{display:grid;grid-template-columns:7rem minmax(0,1fr);gap:.2rem 1rem}\n"
    "dt,thead,.not_registered,.withdrawn{color:var(--faint)}dd{margin:0}\n"
    "code{font:13px/1.6 ui-monospace,monospace;white-space:pre-wrap}.replay{user-select:all}\n"
    ".wide{overflow-x:auto}table{border-collapse:collapse}\n"
    "th,td{border:1px solid var(--line);padding:.2rem .5rem;text-align:left;font-weight:normal}\n"
    "th,td[class]{white-space:nowrap}td[class],thead th{text-align:center}thead{font-size:13px}\n"
    ".passed,.declined{background:var(--good)}.failed{background:var(--bad);font-weight:600}\n"
    ".expected,.skipped,.untested{background:var(--mixed)}a{color:inherit}\n"
    ".key span{padding:0 .4em;border:1px solid var(--line);margin-right:.3em}\n"
    ".key li{display:inline-block;margin-right:1.2em}.key{padding:0;font-size:13px}\n"
    "section{border:1px solid var(--line);border-radius:.4rem;padding:.8rem 1rem 0;margin:1rem 0}\n"
    "section:target{outline:2px solid var(--faint)}\n"
    "</style>\n";

static void write_between(FILE *out, const char *before, const char *text, const char *after) {
  fputs(before, out);
  text_xml(out, text);
  fputs(after, out);
}

static void write_facts(FILE *out, const kit_results *results, const kit_summary *summary) {
  const kit_survey *plugin = &results->plugin;
  write_between(out, "<dl>\n<dt>Vendor</dt><dd>", plugin->vendor, "</dd>\n");
  write_between(out, "<dt>Version</dt><dd>", plugin->version, "</dd>\n");
  write_between(out, "<dt>File</dt><dd><code>", plugin->path, "</code></dd>\n");
  write_between(out, "<dt>SHA-256</dt><dd><code>", results->sha256, "</code></dd>\n");
  for (int32_t i = 0; i < plugin->backend_count; i++) {
    const tenon_device_info *device = &plugin->backends[i].device;
    write_between(out, "<dt>Device</dt><dd>", device->name, device->detail[0] ? ", " : "");
    write_between(out, "", device->detail, "</dd>\n");
  }
  fprintf(out, "<dt>Run</dt><dd>Tenon %s, seed %" PRIu64 "%s%s, %.1f s</dd>\n<dt>Checks</dt><dd>",
          tenon_version(), results->seed, results->thorough ? ", thorough" : "",
          results->filtered ? ", only a chosen part of the kit" : "", results->seconds);
  kit_write_status_counts(out, summary->checks);
  fputs("</dd>\n<dt>Kernels</dt><dd>", out);
  kit_write_status_counts(out, summary->kernels);
  fputs("</dd>\n<dt>Cases</dt><dd>", out);
  kit_write_case_counts(out, &summary->cases);
  fputs("</dd>\n", out);
  for (int i = 0; i < results->warning_count; i++) {
    write_between(out, "<dt>Warning</dt><dd>", results->warnings[i], "</dd>\n");
  }
  fputs("</dl>\n", out);
}

static void write_cell(FILE *out, const kit_entry *entry) {
  const kit_status_text *status = &kit_statuses[entry->status];
  fprintf(out, "<td class=\"%s\" title=\"%s", status->name, status->meaning);
  if (!entry->claim && entry->status < KIT_STATUS_UNTESTED) {
    fputs(". Cases: ", out);
    kit_write_case_counts(out, &entry->cases);
  }
  write_between(out, entry->detail[0] ? ". " : "", entry->detail, "\">");
  if (entry->failures) {
    write_between(out, "<a href=\"#", entry->name, "\">");
  }
  fprintf(out, "%s%s</td>", kit_mark(entry), entry->failures ? "</a>" : "");
}

static void write_matrix(FILE *out, const kit_results *results) {
  if (!kit_next_row(results, NULL)) {
    return;
  }
  fputs("<h2>Kernels</h2>\n<div class=\"wide\"><table id=\"kernels\">\n<thead><tr><th>op</th>",
        out);
  tenon_dtype dtype;
  for (size_t i = 0; (dtype = tenon_dtype_at(i)); i++) {
    if (kit_shows_dtype(results, dtype)) {
      fprintf(out, "<th scope=\"col\">%s</th>", tenon_dtype_name(dtype));
    }
  }
  fputs("</tr></thead>\n", out);
  for (const kit_entry *row = NULL; (row = kit_next_row(results, row));) {
    char title[KIT_TITLE_SIZE];
    snprintf(title, sizeof title, "%.*s", kit_row_title_length(row), row->name);
    write_between(out, "<tr><th scope=\"row\">", title, "</th>");
    for (size_t i = 0; (dtype = tenon_dtype_at(i)); i++) {
      const kit_entry *cell = kit_cell(row, dtype);
      if (kit_shows_dtype(results, dtype) && cell) {
        write_cell(out, cell);
      } else if (kit_shows_dtype(results, dtype)) {
        fputs("<td></td>", out);
      }
    }
    fputs("</tr>\n", out);
  }
  fputs("</table></div>\n<ul class=\"key\">", out);
  for (const kit_status_text *key = kit_statuses; key < kit_statuses + KIT_STATUSES; key++) {
    fprintf(out, "<li><span class=\"%s\">%s</span>%s</li>", key->name, key->mark, key->meaning);
    if (key == &kit_statuses[KIT_STATUS_PASSED]) {
      fprintf(out, "<li><span class=\"%s\">" KIT_DERIVED_MARK "</span>" KIT_DERIVED_MEANING "</li>",
              key->name);
    }
  }
  fputs("</ul>\n", out);
}

static void write_checks(FILE *out, const kit_results *results) {
  fputs("<h2>Checks</h2>\n<div class=\"wide\"><table id=\"checks\">\n", out);
  for (const kit_entry *entry = results->entries; entry; entry = entry->next) {
    if (entry->claim) {
      write_between(out, "<tr><th scope=\"row\">", entry->name, "</th>");
      write_cell(out, entry);
      write_between(out, "<td>", entry->status == KIT_STATUS_SKIPPED ? entry->detail : entry->claim,
                    "</td></tr>\n");
    }
  }
  fputs("</table></div>\n", out);
}

static void write_failure(FILE *out, const kit_failure *failure) {
  write_between(out, "<h3>", failure->name, "</h3>\n");
  write_between(out, "<dl><dt>", failure->verdict.kind, "</dt>");
  write_between(out, "<dd><code>", failure->verdict.message, "</code></dd>\n");
  kit_detail detail;
  for (int i = 0; kit_failure_detail(failure, i, &detail); i++) {
    if (detail.text) {
      fprintf(out, "<dt>%s</dt><dd><code%s>", detail.label,
              detail.text == failure->replay ? " class=\"replay\"" : "");
      write_between(out, "", detail.text, "</code></dd>\n");
    }
  }
  fputs("</dl>\n", out);
}

static void write_failures(FILE *out, const kit_results *results, kit_status status,
                           const char *heading) {
  for (const kit_entry *entry = results->entries; entry; entry = entry->next) {
    if (entry->status != status) {
      continue;
    }
    fputs(heading, out);
    heading = "";
    write_between(out, "<section id=\"", entry->name, "\">\n");
    int brief = 0;
    for (const kit_failure *failure = entry->failures; failure; failure = failure->next) {
      if (failure->replay || failure == entry->failures) {
        write_failure(out, failure);
      } else {
        brief++;
      }
    }
    if (brief) {
      fprintf(out, "<details><summary>%d more</summary>\n", brief);
      for (const kit_failure *failure = entry->failures->next; failure; failure = failure->next) {
        if (!failure->replay) {
          write_failure(out, failure);
        }
      }
      fputs("</details><p></p>\n", out);
    }
    fputs("</section>\n", out);
  }
}

void kit_write_html(FILE *out, const kit_results *results) {
  const kit_summary summary = kit_summarise(results);
  const char *name = results->plugin.name[0] ? results->plugin.name : "The plugin";
  const char *verdict = summary.passed ? "passed" : "failed";
  fputs(head, out);
  write_between(out, "<title>", name, " ");
  fprintf(out, "%s: Tenon conformance</title>\n</head>\n<body>\n", verdict);
  write_between(out, "<h1>", name, " ");
  fprintf(out, "<span class=\"%s\">%s</span></h1>\n", verdict, verdict);
  write_facts(out, results, &summary);
  write_matrix(out, results);
  write_checks(out, results);
  write_failures(out, results, KIT_STATUS_FAILED, "<h2>Failures</h2>\n");
  write_failures(out, results, KIT_STATUS_EXPECTED, "<h2>Expected failures</h2>\n");
  fputs("</body>\n</html>\n", out);
}
