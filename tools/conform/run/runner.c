#include "runner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../contract/contract.h"
#include "../report/sha256.h"
#include "common/clock.h"
#include "support/text.h"

/* A terminal gets one line that changes. A log gets a line for each check and each op, and one
 * every few seconds within them, so that it shows where a run that was cut short had got to. */
static void show_progress(const char *name) {
  static double last;
  static char topic[KIT_TITLE_SIZE];
  if (isatty(STDERR_FILENO)) {
    if (!name || tn_seconds() - last > 0.05) {
      last = tn_seconds();
      fputs("\r\033[K", stderr);
      text_terminal_format(stderr, "%s%.68s", name ? "checking " : "", name ? name : "");
    }
    return;
  }
  const size_t length = !name                                ? 0
                        : strncmp(name, "contract/", 9) == 0 ? strlen(name)
                                                             : strcspn(name, "/") + 1;
  /* NOLINTNEXTLINE(bugprone-not-null-terminated-result): the 1 is for the slash */
  if (name && (strncmp(name, topic, length) != 0 || tn_seconds() - last > 5)) {
    last = tn_seconds();
    snprintf(topic, sizeof topic, "%s", name);
    text_terminal_format(stderr, "checking %s", name);
    fputc('\n', stderr);
  }
}

void kit_run_job(kit_runner *runner, kit_entry *entry, const char *name, kit_verdict *verdict) {
  const double start = tn_seconds();
  show_progress(name);
  kit_child_run(&runner->child, &runner->job, verdict, &runner->results->plugin);
  const double seconds = tn_seconds() - start;
  entry->seconds += seconds;
  kit_add_warning(runner->results, entry->name, verdict->warning);
  if (verdict->outcome != KIT_FAILED && seconds > runner->slowest) {
    runner->slowest = seconds;
  }
  /* The run has now failed whatever follows, so further hangs get a shorter wait. */
  const double enough = 3 + 5 * runner->slowest;
  if (!runner->options.timeout_given && strcmp(verdict->kind, "hang") == 0 &&
      !kit_known_find(&runner->known, name) && enough < runner->child.timeout) {
    runner->child.timeout = (int)enough;
  }
}

kit_failure *kit_report_failure(kit_runner *runner, kit_entry *entry, const char *name,
                                const kit_verdict *verdict) {
  kit_failure *failure =
      kit_add_failure(entry, name, verdict, kit_known_count(&runner->known, name, true));
  if (!failure->expected && !isatty(STDERR_FILENO)) {
    text_terminal_format(stderr, "failed %s (%s): %.300s", name, verdict->kind, verdict->message);
    fputc('\n', stderr);
  }
  failure->output = runner->child.output[0] ? kit_copy_text(runner->child.output) : NULL;
  runner->child.output[0] = '\0';
  return failure;
}

/* Returns whether the check did not fail. `check` is what --check takes for it, or NULL. */
static bool record_verdict(kit_runner *runner, kit_entry *entry, const kit_verdict *verdict,
                           const char *check) {
  if (verdict->outcome == KIT_FAILED) {
    kit_report_failure(runner, entry, entry->name, verdict)->replay =
        kit_replay_command(runner, check ? "--check" : NULL, check);
    kit_child_stop(&runner->child);
  } else if (verdict->outcome == KIT_PASSED) {
    kit_known_count(&runner->known, entry->name, false);
  } else {
    entry->status = KIT_STATUS_SKIPPED;
    snprintf(entry->detail, sizeof entry->detail, "%.500s", verdict->message);
  }
  return verdict->outcome != KIT_FAILED;
}

static bool ask_core(kit_runner *runner, kit_job_type type, const char *name, const char *claim) {
  kit_entry *entry = kit_add_entry(runner->results, name, claim);
  kit_verdict verdict;
  runner->job.type = type;
  kit_run_job(runner, entry, name, &verdict);
  return record_verdict(runner, entry, &verdict, NULL);
}

/* Returns whether the plugin works well enough to go on with. */
static bool run_contract(kit_runner *runner) {
  const kit_options *options = &runner->options;
  const char *broken = NULL;
  const kit_check *check;
  for (int64_t i = 0; (check = kit_check_at(i)); i++) {
    if (kit_is_filtered(options) &&
        !(options->checks && (kit_filter_has(options->checks, check->name) ||
                              kit_filter_has(options->checks, "all")))) {
      continue;
    }
    char name[KIT_NAME_SIZE];
    snprintf(name, sizeof name, "contract/%s", check->name);
    kit_entry *entry = kit_add_entry(runner->results, name, check->claim);
    kit_verdict verdict = {0};
    runner->job.type = KIT_JOB_CONTRACT;
    runner->job.check = i;
    runner->job.timeout = runner->child.timeout;
    if (broken) {
      kit_record_outcome(&verdict, KIT_SKIPPED, "not run, since %s failed", broken);
    } else {
      kit_run_job(runner, entry, name, &verdict);
    }
    /* A descriptor that the checks cannot read would only make each of them crash. */
    if (!record_verdict(runner, entry, &verdict, check->name) && check->is_basic) {
      broken = entry->name;
    }
  }
  return !broken;
}

static void add_run_failure(kit_runner *runner, const char *name, const char *claim,
                            const kit_verdict *verdict) {
  if (verdict->outcome == KIT_FAILED) {
    kit_add_failure(kit_add_entry(runner->results, name, claim), name, verdict, NULL)->replay =
        strncmp(name, "run/expect", 10) != 0 ? kit_replay_command(runner, NULL, NULL) : NULL;
  }
}

static void judge_coverage(kit_runner *runner) {
  const kit_summary summary = kit_summarise(runner->results);
  int64_t evidence = summary.cases.passed + (runner->options.has_case ? summary.cases.trivial : 0);
  for (kit_entry *entry = runner->results->entries; entry; entry = entry->next) {
    evidence += !kit_runs_kernels(&runner->options) && entry->status == KIT_STATUS_PASSED &&
                strncmp(entry->name, "contract/", 9) == 0;
  }
  kit_verdict verdict = {0};
  if (summary.passed && evidence == 0) {
    kit_record_failure(&verdict, "no-coverage", "no %s, so the run shows nothing",
                       kit_runs_kernels(&runner->options) ? "kernel ran a case and passed it"
                                                          : "check ran and passed");
  }
  add_run_failure(runner, "run/coverage", "something was put to the test", &verdict);
}

static void judge_expectations(kit_runner *runner) {
  if (runner->options.has_case || runner->options.target.quick) {
    return;
  }
  for (int i = 0; i < runner->known.count; i++) {
    const kit_known *known = &runner->known.items[i];
    kit_verdict verdict = {0};
    char name[KIT_NAME_SIZE];
    snprintf(name, sizeof name, "run/expect/%d", known->line);
    /* A filter may have left out the very cases that fail. */
    const bool is_whole = !kit_is_filtered(&runner->options);
    if (known->failures == 0 && !known->is_cut && (known->passes || is_whole)) {
      kit_record_failure(&verdict, "unexpected-pass", "%s, line %d: %s %s; remove the line (%s)",
                         runner->options.expect, known->line, known->pattern,
                         known->passes ? "passed" : "matches nothing that ran", known->reason);
    }
    add_run_failure(runner, name, "a known failure still fails", &verdict);
  }
}

static void run_checks(kit_runner *runner) {
  kit_results *results = runner->results;
  kit_target *target = &runner->job.target;
  if (target->name[0]) {
    if (!ask_core(runner, KIT_JOB_LOCATE, "core/find", "the core finds the backend")) {
      return;
    }
    memcpy(target->path, results->plugin.path, sizeof target->path);
    /* The contract checks watch the plugin load, so it must not be there already. */
    kit_child_stop(&runner->child);
  }
  if (!kit_hash_file(target->path, results->sha256)) {
    kit_add_warning(results, "the plugin's file has no hash", strerror(errno));
  }
  if (run_contract(runner) && kit_runs_kernels(&runner->options) &&
      ask_core(runner, KIT_JOB_SURVEY, "core/start",
               "the core loads it, takes its kernels and starts the device")) {
    kit_add_warning(results, "the core notes", results->plugin.notes);
    kit_run_kernels(runner);
  }
}

void kit_run_everything(kit_runner *runner) {
  const kit_options *options = &runner->options;
  kit_results *results = runner->results;
  const double start = tn_seconds();
  results->seed = options->seed;
  results->thorough = options->target.thorough;
  results->filtered = kit_is_filtered(options) || options->target.quick;
  runner->child = (kit_child){
      .in_process = options->in_process, .strict = options->strict, .timeout = options->timeout};
  runner->job.target = options->target;
  run_checks(runner);
  if (runner->child.process.pid || options->in_process) {
    kit_verdict verdict;
    kit_child_finish(&runner->child, &verdict);
    record_verdict(runner,
                   kit_add_entry(results, "core/stop", "the runtime and the process end cleanly"),
                   &verdict, NULL);
  }
  memcpy(results->plugin.path, runner->job.target.path, sizeof results->plugin.path);
  kit_add_warning(results, "it prints on standard output, which belongs to its host",
                  runner->child.first_stdout);
  if (options->strict && results->warning_count) {
    kit_verdict verdict = {0};
    kit_record_failure(&verdict, "warning", "--strict allows no warning: %s", results->warnings[0]);
    add_run_failure(runner, "run/strict", "nothing drew a warning", &verdict);
  }
  judge_expectations(runner);
  judge_coverage(runner);
  results->seconds = tn_seconds() - start;
  show_progress(NULL);
}
