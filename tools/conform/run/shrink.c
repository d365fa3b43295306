#include "shrink.h"

#include <string.h>

#include "../cases/random.h"
#include "common/clock.h"

/* A replay stops at its first failure, so runs beyond that cost nothing. */
enum { RUNS_TO_SEARCH = 2000, RUNS_TO_REPLAY = 200000, FLIGHTS_TO_SEARCH = 20 };

typedef struct search {
  kit_child *child;
  kit_job job; /* with the smallest case so far */
  kit_verdict verdict;
  double deadline;
  bool is_rare; /* it fails only now and then */
} search;

/* Keeps the case if it fails in the same way. */
static bool fails(search *best, const kit_case *test) {
  kit_job job = best->job;
  kit_verdict verdict;
  job.test = *test;
  kit_child_run(best->child, &job, &verdict, NULL);
  if (verdict.outcome != KIT_FAILED || strcmp(verdict.kind, best->verdict.kind) != 0) {
    return false;
  }
  best->job.test = *test;
  best->verdict = verdict;
  return true;
}

static bool fails_afresh(search *best, kit_case test) {
  kit_child_stop(best->child);
  return fails(best, &test);
}

static bool fails_every_time(search *best) {
  bool always = true;
  for (int i = 0; always && i < 2; i++) {
    always = fails_afresh(best, best->job.test);
  }
  return always;
}

/* A smaller tensor has other data, which may happen to miss the fault, so try a few seeds. */
static bool try_case(search *best, kit_case test, int seeds) {
  const bool is_tiny = kit_span(test.shape, 0, test.rank) * kit_max(test.tiles, 1) <= 16;
  seeds = best->is_rare ? 1 : is_tiny ? 8 * seeds - 7 : seeds;
  for (int i = 0; i < seeds && tn_seconds() < best->deadline; i++) {
    test.seed = i ? i : test.seed;
    if (fails(best, &test)) {
      return true;
    }
  }
  return false;
}

/* Moves the number at that offset in the case toward `goal`, by the longest steps that work. */
static bool shrink_number(search *best, size_t offset, int64_t goal, bool by_steps, int seeds) {
  bool changed = false;
  for (int halvings = 0; halvings < (by_steps ? 63 : 1);) {
    kit_case test = best->job.test;
    int64_t *number = (int64_t *)((char *)&test + offset);
    const int64_t step = (*number - goal) / (INT64_C(1) << halvings);
    *number -= step;
    if (step == 0) {
      break;
    }
    if (try_case(best, test, seeds)) {
      changed = true;
    } else {
      halvings++;
    }
  }
  return changed;
}

static bool drop_axis(search *best, int32_t axis) {
  kit_case test = best->job.test;
  test.rank--;
  memmove(test.shape + axis, test.shape + axis + 1, (size_t)(test.rank - axis) * sizeof(int64_t));
  test.shape[test.rank] = 0;
  if (try_case(best, test, 1)) {
    return true;
  }
  /* The op's own axes may have moved. */
  test.axis -= (test.axis > 0) - (test.axis < 0);
  test.stop_axis -= (test.stop_axis > 0) - (test.stop_axis < 0);
  return (test.axis != best->job.test.axis || test.stop_axis != best->job.test.stop_axis) &&
         try_case(best, test, 1);
}

/* Keeps the size, and puts it all on the first axis. */
static bool fold(search *best) {
  kit_case test = best->job.test;
  if (test.tiles > 1) {
    test.shape[0] *= test.tiles;
    test.tiles = 0;
  } else if (test.rank > 1) {
    test.shape[0] = kit_span(test.shape, 0, test.rank);
    memset(test.shape + 1, 0, sizeof test.shape - sizeof *test.shape);
    test.rank = 1;
    test.axis = test.stop_axis = 0;
  } else {
    return false;
  }
  return test.shape[0] < 1 << 22 && try_case(best, test, 1);
}

/* Drops the setting, or an item of its list, or moves an item toward 0. */
static bool shrink_setting(search *best, int place) {
  kit_case test = best->job.test;
  kit_setting setting = test.settings[place];
  kit_case_unset(&test, place);
  if (try_case(best, test, 1)) {
    return true;
  }
  char *dot = strchr(setting.name, '.');
  *dot = '\0';
  int64_t items[TENON_MAX_RANK], fewer[TENON_MAX_RANK];
  const int count = kit_parse_list(setting.text, TENON_MAX_RANK, items);
  for (int i = 0; i < count; i++) {
    test = best->job.test;
    memcpy(fewer, items, sizeof items);
    for (int64_t step = items[i]; step; step /= 2) {
      fewer[i] = items[i] - step;
      if (kit_case_set_list(&test, setting.name, dot + 1, count, fewer) &&
          try_case(best, test, 1)) {
        return true;
      }
    }
    memmove(fewer + i, fewer + i + 1, (size_t)(count - 1 - i) * sizeof *fewer);
    if (count > 1 && kit_case_set_list(&test, setting.name, dot + 1, count - 1, fewer) &&
        try_case(best, test, 1)) {
      return true;
    }
  }
  return false;
}

/* Threads and streams meet less often in smaller calls. */
static bool is_race(const kit_case *test) { return test->threads > 1 || test->crowd; }

static bool shrink_once(search *best) {
  const kit_case *test = &best->job.test;
  bool changed = false;
  for (int place = kit_setting_count(test) - 1; place >= 0; place--) {
    changed |= shrink_setting(best, place);
  }
  for (const kit_field *field = kit_fields; field < kit_fields + kit_field_count; field++) {
    const bool is_data =
        field->offset == offsetof(kit_case, seed) || field->offset == offsetof(kit_case, data);
    const bool is_fixed = field->offset == offsetof(kit_case, against_cpu) ||
                          field->offset == offsetof(kit_case, derived) ||
                          field->offset == offsetof(kit_case, crowd);
    if (!is_data && !is_fixed && !(best->is_rare && field->offset == offsetof(kit_case, repeats))) {
      changed |= shrink_number(best, field->offset, 0, !field->words, 1);
    }
  }
  while (fold(best)) {
    changed = true;
  }
  for (int32_t axis = test->rank - 1; !is_race(test) && axis >= 0; axis--) {
    const size_t offset = offsetof(kit_case, shape) + (size_t)axis * sizeof(int64_t);
    changed |=
        drop_axis(best, axis) || (test->shape[axis] > 1 && shrink_number(best, offset, 1, true, 3));
  }
  for (size_t i = 0; i < 6; i++) {
    changed |= shrink_number(best, offsetof(kit_case, paddings) + i * sizeof(int64_t), 0, true, 2);
  }
  return changed;
}

/* Each case that still hangs costs a wait, so the search takes short ones. */
static void shrink_fully(search *best, double seconds) {
  kit_child *child = best->child;
  const double timeout = child->timeout;
  if (strcmp(best->verdict.kind, "hang") == 0 && timeout > 1) {
    child->timeout = 1;
  }
  best->deadline = tn_seconds() + seconds;
  while (shrink_once(best)) {
  }
  /* Plainer data comes last, since a fault may need more of it to show. */
  shrink_number(best, offsetof(kit_case, data), 0, false, 1);
  shrink_number(best, offsetof(kit_case, seed), 0, false, 1);
  child->timeout = timeout;
}

bool kit_shrink(kit_child *child, kit_job *job, kit_verdict *verdict, double seconds) {
  search found = {child, *job, *verdict};
  kit_case *test = &found.job.test;
  const bool hangs = strcmp(verdict->kind, "hang") == 0;
  const int64_t elements = kit_span(test->shape, 0, test->rank) * kit_max(test->tiles, 1);
  if (hangs && (elements <= 64 || seconds == 0)) {
    return true;
  }
  found.is_rare = verdict->run > 2 || is_race(test) || (!hangs && !fails_every_time(&found));
  if (found.is_rare) {
    test->repeats =
        kit_max(test->repeats, kit_min(test->flight ? FLIGHTS_TO_SEARCH : RUNS_TO_SEARCH,
                                       100000000 / (elements + 1)));
    if (!hangs && !fails_afresh(&found, *test)) {
      return false;
    }
  }
  search best = found;
  shrink_fully(&best, seconds);
  const bool is_smaller = memcmp(&best.job.test, test, sizeof *test) != 0;
  if (is_smaller && fails_afresh(&best, best.job.test)) {
    found = best;
  }
  kit_child_stop(child);
  if (found.is_rare) {
    test->repeats = kit_min(RUNS_TO_REPLAY, 50 * test->repeats);
  }
  *job = found.job;
  *verdict = found.verdict;
  return true;
}
