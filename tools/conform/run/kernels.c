/* Runs the cases of each kernel, and judges each cell of the matrix. */
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <tenon/tenon.h>

#include "../cases/machine.h"
#include "../ops/ops.h"
#include "common/clock.h"
#include "runner.h"
#include "save.h"
#include "shrink.h"

/* Failures that make the rest of a kernel's cases not worth their time add up to GIVE_UP. */
enum { GIVE_UP = 12, COST_OF_CRASH = 3, COST_OF_HANG = 6 };
/* A runtime takes long to start on some devices, so only the first ops get one of their own. */
enum { OPS_THAT_RESTART = 16 };

typedef struct row {
  int32_t backend;
  const char *op;
  bool has_failed, has_hung, has_run;
} row;

static const kit_kernel *find(const kit_kernel *kernels, int count, int32_t backend, const char *op,
                              tenon_dtype dtype) {
  for (const kit_kernel *kernel = kernels; kernel < kernels + count; kernel++) {
    if (kernel->backend == backend && (!dtype || kernel->dtype == dtype) &&
        strcasecmp(kernel->op, op) == 0) {
      return kernel;
    }
  }
  return NULL;
}

static void save_inputs(const kit_runner *runner, kit_failure *failure, const kit_case *test) {
  char path[PATH_MAX + KIT_TITLE_SIZE];
  const int stem = snprintf(path, PATH_MAX, "%s/", runner->options.save);
  problem why = {"the folder's name is too long"};
  if (stem < PATH_MAX) {
    snprintf(path + stem, KIT_TITLE_SIZE, "%s", failure->name);
    for (char *slash = path + stem; (slash = strchr(slash, '/'));) {
      *slash = '-';
    }
  }
  if (stem < PATH_MAX && kit_save_case(test, path, &why)) {
    failure->inputs = kit_copy_text(path);
  } else if (!failure->note) {
    char note[1024];
    snprintf(note, sizeof note, "the inputs are not saved: %.900s", why.text);
    failure->note = kit_copy_text(note);
  }
}

static void explain(kit_runner *runner, row *in, kit_failure *failure) {
  kit_job job = runner->job;
  const kit_case_line found = kit_case_format(&job.test);
  bool stands_alone = true;
  /* A replay shows its case as it is, and in one process a further try could be the last. */
  if (!runner->options.has_case && !runner->options.in_process && !failure->expected) {
    const double start = tn_seconds();
    const double seconds = !in->has_failed ? 6 : in->has_hung || runner->shrinking > 30 ? 0 : 1;
    stands_alone = kit_shrink(&runner->child, &job, &failure->verdict, seconds);
    runner->shrinking += tn_seconds() - start;
    in->has_failed = true;
  }
  const kit_case_line small = kit_case_format(&job.test);
  failure->small_case = kit_copy_text(small.text);
  failure->found_case = strcmp(found.text, small.text) != 0 ? kit_copy_text(found.text) : NULL;
  failure->replay = kit_replay_command(runner, stands_alone ? "--case" : NULL, small.text);
  if (!stands_alone) {
    failure->note = kit_copy_text("the case passes alone, so the fault is rare or lies in an "
                                  "earlier call, and the replay repeats the whole run");
  }
  if (!failure->expected && !job.test.against_cpu) {
    save_inputs(runner, failure, &job.test);
  }
}

/* Returns the failure's cost. */
static int record_failure(kit_runner *runner, row *in, kit_entry *cell, const char *name,
                          const kit_verdict *verdict) {
  kit_failure *failure = kit_report_failure(runner, cell, name, verdict);
  ++*(failure->expected ? &cell->cases.expected : &cell->cases.failed);
  const kit_failure *like = cell->failures;
  while (strcmp(like->verdict.kind, verdict->kind) != 0 || !like->expected != !failure->expected) {
    like = like->next;
  }
  if (like == failure) {
    explain(runner, in, failure);
  }
  /* These may have left the process or the device in a state that would fail sound cases. */
  if (kit_filter_has("error,out-of-bounds,bad-index", verdict->kind)) {
    kit_child_stop(&runner->child);
  }
  if (strcmp(verdict->kind, "hang") == 0) {
    const bool again = in->has_hung;
    in->has_hung = true;
    return again ? GIVE_UP : COST_OF_HANG;
  }
  return kit_filter_has("crash,exit", verdict->kind) ? COST_OF_CRASH : 1;
}

static void note_reason(kit_entry *cell, const char *what, const char *reason) {
  if (!cell->detail[0]) {
    snprintf(cell->detail, sizeof cell->detail, "%s: %.480s", what, reason);
  }
}

static void record_outcome(kit_runner *runner, kit_entry *cell, const char *name,
                           const kit_verdict *verdict) {
  if (verdict->outcome == KIT_PASSED) {
    ++*(verdict->launched ? &cell->cases.passed : &cell->cases.trivial);
    kit_known_count(&runner->known, name, false);
  } else if (verdict->outcome == KIT_DECLINED) {
    cell->cases.declined++;
    note_reason(cell, "declined", verdict->message);
  } else {
    cell->cases.skipped++;
    note_reason(cell, "skipped", verdict->message);
  }
}

/* --quick takes a sample. So does the default run for a derived op, whose
 * kernels have had all their own cases. Names stay the same in a sample. */
static bool is_left_out(const kit_runner *runner, const kit_plan *plan,
                        const kit_planned *planned) {
  const kit_target *target = &runner->options.target;
  if (kit_filter_has("case,listed,known", planned->family) ||
      !(target->quick || (plan->derived && !target->thorough))) {
    return false;
  }
  return kit_filter_has("large,limits,wear,many,far,restart,crowd", planned->family) ||
         planned->test.repeats > 30 ||
         kit_span(planned->test.shape, 0, planned->test.rank) > 30000 ||
         planned->number % (plan->leads ? 3 : 8) != 0 ||
         (plan->derived && !plan->leads &&
          kit_filter_has("threads,repeated,stream,devices,in-flight", planned->family));
}

static void run_plan(kit_runner *runner, row *in, kit_entry *cell, const kit_plan *plan) {
  /* Known failures get an allowance of their own, so that they hide no others. */
  int costs[2] = {0, 0};
  runner->job.type = KIT_JOB_CASE;
  memcpy(runner->job.backend, runner->results->plugin.backends[in->backend].name, KIT_NAME_SIZE);
  for (const kit_planned *planned = plan->cases; planned < plan->cases + plan->count; planned++) {
    char name[KIT_TITLE_SIZE];
    snprintf(name, sizeof name, "%.250s/%s/%" PRId64, cell->name, planned->family, planned->number);
    const bool is_known = kit_known_find(&runner->known, name) != NULL;
    kit_verdict verdict = {0};
    runner->job.test = planned->test;
    runner->job.test.derived |= cell->kernel.derived;
    runner->job.test.against_cpu = cell->kernel.plugin_op;
    if (is_left_out(runner, plan, planned)) {
      continue;
    }
    if (costs[is_known] >= GIVE_UP) {
      cell->cases.skipped++;
      note_reason(cell, "skipped", "the cases that were left after many failures");
      continue;
    }
    kit_run_job(runner, cell, name, &verdict);
    if (verdict.outcome == KIT_INVALID && runner->options.has_case) {
      problem_describe(&runner->misuse, "--case: %s", verdict.message);
    } else if (verdict.outcome == KIT_INVALID && strcmp(planned->family, "listed") == 0) {
      problem_describe(&runner->misuse, "--cases: %.1000s: %s",
                       kit_case_format(&planned->test).text, verdict.message);
    } else if (verdict.outcome == KIT_FAILED) {
      costs[is_known] += record_failure(runner, in, cell, name, &verdict);
    } else {
      record_outcome(runner, cell, name, &verdict);
    }
  }
}

static void fail_cell(kit_runner *runner, kit_entry *cell, const char *kind, const char *message) {
  kit_verdict verdict = {0};
  char name[KIT_TITLE_SIZE];
  snprintf(name, sizeof name, "%.250s/%s", cell->name, kind);
  kit_record_failure(&verdict, kind, "%s%s%s", message, cell->detail[0] ? "; " : "", cell->detail);
  kit_runner narrowed = *runner;
  narrowed.options.ops = cell->kernel.op;
  narrowed.options.dtypes = tenon_dtype_name(cell->kernel.dtype);
  narrowed.options.has_case = false;
  kit_report_failure(runner, cell, name, &verdict)->replay =
      kit_replay_command(&narrowed, NULL, NULL);
}

/* Which dtypes take the slow cases follows from what is registered, and not from the filters. */
static void choose_roles(const kit_survey *survey, const kit_kernel *kernel, kit_plan *plan) {
  const kit_kernel *lead = NULL, *narrowest = NULL;
  for (const kit_kernel *other = survey->kernels; other < survey->kernels + survey->kernel_count;
       other++) {
    if (other->backend == kernel->backend && !other->withdrawn &&
        other->derived == kernel->derived && strcmp(other->op, kernel->op) == 0 &&
        kit_op_find(other->op, other->dtype)) {
      lead = !lead || other->dtype == TENON_FLOAT32 ? other : lead;
      /* Two values tell too little, so bool comes last among the narrowest. */
      if (!narrowest || tenon_dtype_size(other->dtype) < tenon_dtype_size(narrowest->dtype) ||
          (narrowest->dtype == TENON_BOOL && tenon_dtype_size(other->dtype) == 1)) {
        narrowest = other;
      }
    }
  }
  plan->leads = lead == kernel;
  plan->narrowest = narrowest == kernel;
}

/* It must be the kernel's first call. */
static void put_restart_first(kit_plan *plan) {
  for (int64_t i = 1; i < plan->count; i++) {
    if (plan->cases[i].test.restart) {
      const kit_planned first = plan->cases[i];
      memmove(plan->cases + 1, plan->cases, (size_t)i * sizeof first);
      plan->cases[0] = first;
    }
  }
}

static void run_cell(kit_runner *runner, row *in, kit_entry *cell, const kit_kernel *kernel) {
  const kit_options *options = &runner->options;
  const kit_survey *survey = &runner->results->plugin;
  if (options->has_case) {
    kit_planned only = {options->test, "case", 0};
    run_plan(runner, in, cell, &(kit_plan){.cases = &only, .count = 1});
  } else {
    kit_plan plan = {kernel->op, kernel->dtype, options->seed, options->target.thorough};
    plan.device_count = options->target.one_device
                            ? 1
                            : (int)kit_min(survey->backends[in->backend].device_count, 8);
    choose_roles(survey, kernel, &plan);
    plan.derived = kernel->derived;
    plan.room = kit_room(&survey->backends[in->backend].device);
    plan.may_queue = strcmp(survey->backends[in->backend].name, "cpu") != 0;
    plan.restarts = !in->has_run && !kernel->derived &&
                    (runner->restarts++ < OPS_THAT_RESTART || plan.thorough);
    in->has_run |= !kernel->derived;
    if (!kernel->plugin_op) {
      kit_make_plan(&plan);
      put_restart_first(&plan);
    }
    kit_listed_plan(&runner->listed, &plan);
    run_plan(runner, in, cell, &plan);
    free(plan.cases);
    if (plan.out_of_memory) {
      fail_cell(runner, cell, "error", "the kit ran out of memory while it listed the cases");
    }
  }
  if (cell->failures) {
    return;
  }
  if (cell->cases.passed) {
    cell->status = cell->cases.declined ? KIT_STATUS_DECLINED : KIT_STATUS_PASSED;
  } else if (options->has_case) {
    cell->status = KIT_STATUS_SKIPPED;
  } else {
    fail_cell(runner, cell, "no-coverage", "the kernel is registered, but ran no case");
  }
}

static bool is_chosen(const kit_options *options, const char *op, tenon_dtype dtype) {
  return options->has_case ? strcmp(op, options->test.op) == 0 && dtype == options->test.dtype
                           : kit_filter_has(options->ops, op) &&
                                 kit_filter_has(options->dtypes, tenon_dtype_name(dtype));
}

static bool is_listed(const kit_runner *runner, const kit_kernel *kernel) {
  bool found = runner->options.has_case;
  for (int i = 0; i < runner->listed.count; i++) {
    const kit_case *test = &runner->listed.items[i].test;
    found |= test->dtype == kernel->dtype && strcmp(test->op, kernel->op) == 0;
  }
  return found;
}

static void leave_untested(kit_runner *runner, kit_entry *cell, const kit_kernel *kernel) {
  cell->status = KIT_STATUS_UNTESTED;
  note_reason(cell, "untested",
              !kernel->plugin_op ? "the kit has no reference for it in this dtype"
              : kernel->on_cpu   ? "a plugin defines the op, and --cases lists no case for it"
                                 : "a plugin defines the op, so the kit has no reference for it");
  if (kernel->plugin_op && kernel->on_cpu) {
    kit_add_warning(runner->results, kernel->op,
                    "list cases with --cases to check it against its cpu kernel");
  }
}

static void run_row(kit_runner *runner, int32_t backend, const char *op) {
  const kit_survey *survey = &runner->results->plugin;
  const char *backend_name = survey->backends[backend].name;
  const bool is_own = strcmp(backend_name, survey->name) == 0;
  row in = {backend, op};
  tenon_dtype dtype;
  for (size_t i = 0; (dtype = tenon_dtype_at(i)); i++) {
    char name[KIT_TITLE_SIZE];
    snprintf(name, sizeof name, "%s%s%s/%s", is_own ? "" : backend_name, is_own ? "" : ":", op,
             tenon_dtype_name(dtype));
    const kit_kernel *kernel = find(survey->kernels, survey->kernel_count, backend, op, dtype);
    const bool is_required = (is_own || survey->backend_count == 1) &&
                             find(runner->profile.kernels, runner->profile.count, 0, op, dtype);
    if (!is_chosen(&runner->options, op, dtype)) {
      if (kernel || is_required) {
        kit_known_leave_out(&runner->known, name);
      }
      continue;
    }
    kit_entry *cell = kit_add_entry(runner->results, name, NULL);
    cell->kernel =
        (kit_kernel){.dtype = dtype, .backend = backend, .derived = kernel && kernel->derived};
    snprintf(cell->kernel.op, sizeof cell->kernel.op, "%s", op);
    if (!kernel) {
      cell->status = KIT_STATUS_NOT_REGISTERED;
    } else if (kernel->withdrawn) {
      cell->status = KIT_STATUS_WITHDRAWN;
      note_reason(cell, "withdrawn", "the device cannot run it");
    } else if (kernel->plugin_op ? !kernel->on_cpu || !is_listed(runner, kernel)
                                 : !kit_op_find(op, dtype)) {
      leave_untested(runner, cell, kernel);
    } else {
      cell->kernel = *kernel;
      run_cell(runner, &in, cell, kernel);
    }
    if ((!kernel || kernel->withdrawn || !kernel->has_own) && is_required) {
      fail_cell(runner, cell, "missing", "the profile requires this kernel");
    }
  }
}

/* Whether this is the first of the kernels with its backend and op. */
static bool starts_row(const kit_kernel *kernels, int index) {
  return !find(kernels, index, kernels[index].backend, kernels[index].op, 0);
}

static bool check_filter(kit_runner *runner) {
  const kit_survey *survey = &runner->results->plugin;
  char name[2 * KIT_NAME_SIZE];
  for (const char *rest = runner->options.ops; rest && kit_next_name(&rest, name);) {
    bool known = find(runner->profile.kernels, runner->profile.count, 0, name, 0);
    for (int64_t i = 0; kit_op_at(i); i++) {
      known |= strcasecmp(kit_op_at(i)->name, name) == 0;
    }
    for (int32_t backend = 0; backend < survey->backend_count; backend++) {
      known |= find(survey->kernels, survey->kernel_count, backend, name, 0) != NULL;
    }
    if (!known) {
      return PROBLEM(&runner->misuse, "--op is '%s', but there is no such op; see `tenon ops`",
                     name);
    }
  }
  for (const kit_listed *item = runner->listed.items;
       item && item < runner->listed.items + runner->listed.count; item++) {
    const kit_kernel *kernel = NULL;
    for (int32_t backend = 0; !kernel && backend < survey->backend_count; backend++) {
      kernel =
          find(survey->kernels, survey->kernel_count, backend, item->test.op, item->test.dtype);
    }
    if (!kernel || strcmp(kernel->op, item->test.op) != 0) {
      return PROBLEM(&runner->misuse, "%s, line %d: the plugin has no kernel for %s in %s",
                     runner->options.cases, item->line, item->test.op,
                     tenon_dtype_name(item->test.dtype));
    }
  }
  return true;
}

void kit_run_kernels(kit_runner *runner) {
  const kit_survey *survey = &runner->results->plugin;
  const kit_profile *profile = &runner->profile;
  if ((runner->options.require &&
       !kit_profile_read(&runner->profile, runner->options.require, survey, &runner->misuse)) ||
      !check_filter(runner)) {
    return;
  }
  for (int32_t backend = 0; backend < survey->backend_count; backend++) {
    for (int i = 0; i < survey->kernel_count; i++) {
      if (survey->kernels[i].backend == backend && starts_row(survey->kernels, i)) {
        run_row(runner, backend, survey->kernels[i].op);
      }
    }
    for (int i = 0; i < profile->count; i++) {
      const char *op = profile->kernels[i].op;
      if (starts_row(profile->kernels, i) &&
          !find(survey->kernels, survey->kernel_count, backend, op, 0)) {
        run_row(runner, backend, op);
      }
    }
  }
}
