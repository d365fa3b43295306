#include "dispatch/fallback.h"

#include "base/error.h"
#include "base/structs.h"
#include "device/device.h"
#include "loader/log.h"
#include "loader/registry.h"

typedef struct tn_fallback_count {
  struct tn_fallback_count *next;
  tn_fallback_cause cause;
  tenon_fallback shown;
  char op[];
} tn_fallback_count;

tenon_status tn_fallback_set_policy(tenon_runtime *runtime, const char *text) {
  static const char *const names[] = {"warn", "silent", "error"};
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    if (!text || tn_word_is(tn_word_of(text), names[i])) {
      runtime->fallback_policy = (tn_fallback_policy)i;
      return TENON_OK;
    }
  }
  return tn_invalid("TENON_FALLBACK is '%.100s', but it must be warn, silent or error", text);
}

static bool lists(const char *text, const tenon_op *op) {
  for (tn_word word; tn_next_word(&text, ',', &word);) {
    if (tn_op_named(op->runtime, word) == op) {
      return true;
    }
  }
  return false;
}

tenon_status tn_fallback_set_denied(tenon_runtime *runtime, const char *text) {
  const char *cursor = text;
  for (tn_word word; tn_next_word(&cursor, ',', &word);) {
    if (word.length && !tn_op_named(runtime, word)) {
      tn_op_unknown(runtime, word);
      return tn_invalid("TENON_DENY_KERNELS: %s", tenon_last_error());
    }
  }
  for (size_t i = 0; i < runtime->op_count; i++) {
    runtime->ops[i]->denied = lists(text, runtime->ops[i]);
  }
  return TENON_OK;
}

/* Gives the record's count so far, or 0 if there is no memory for it. */
static uint64_t count(tenon_runtime *runtime, const tn_plugin *backend, const char *op,
                      tenon_dtype dtype, tn_fallback_cause cause, const char *reason) {
  tn_lists_lock();
  tn_fallback_count **place = &runtime->fallbacks;
  while (*place &&
         !((*place)->cause == cause && (*place)->shown.dtype == dtype &&
           (*place)->shown.backend == backend->finding.name && strcmp((*place)->op, op) == 0)) {
    place = &(*place)->next;
  }
  const size_t size = strlen(op) + 1;
  if (!*place && (*place = malloc(sizeof **place + size))) {
    **place = (tn_fallback_count){
        NULL, cause, {sizeof(tenon_fallback), dtype, backend->finding.name, (*place)->op, 0, ""}};
    memcpy((*place)->op, op, size);
  }
  tn_fallback_count *record = *place;
  const uint64_t so_far = record ? ++record->shown.count : 0;
  if (record) {
    snprintf(record->shown.reason, sizeof record->shown.reason, "%s", reason);
  }
  tn_lists_unlock();
  return so_far;
}

static void announce(tenon_runtime *runtime, const char *op, tenon_dtype dtype,
                     const char *reason) {
  tn_text text = {""};
  tn_text_add(&text, "%s (%s) falls back to cpu: %s", op,
              dtype ? tenon_dtype_name(dtype) : "any dtype", reason);
  tn_log(runtime, TENON_LOG_WARNING, text.chars);
}

tenon_status tn_fallback_record(const tenon_op *op, tenon_dtype dtype, const tn_plugin *backend,
                                tn_fallback_cause cause, const char *reason) {
  tenon_runtime *runtime = op->runtime;
  if (!count(runtime, backend, op->schema.name, dtype, cause, reason)) {
    return tn_no_memory();
  }
  const unsigned bit = 1U << (unsigned)tn_dtype_index(dtype);
  if (runtime->fallback_policy == TN_FALLBACK_WARN &&
      !(atomic_fetch_or(&runtime->ops[op->index]->warned, bit) & bit)) {
    announce(runtime, op->schema.name, dtype, reason);
  }
  return TENON_OK;
}

tenon_status tenon_fallback_report(tenon_device *device, const char *op, tenon_dtype dtype,
                                   const char *reason) {
  TN_REQUIRE(device);
  TN_REQUIRE(op);
  TN_REQUIRE(reason);
  tenon_runtime *runtime = device->runtime;
  if (dtype && !tenon_dtype_name(dtype)) {
    return tn_invalid("dtype is %s, but it must be 0 or one of %s", tn_dtype_text(dtype).chars,
                      tn_dtype_mask_text(~0U).chars);
  }
  if (runtime->fallback_policy == TN_FALLBACK_ERROR) {
    return tn_fail(TENON_UNSUPPORTED,
                   "%s: cannot run on %s: %s, and TENON_FALLBACK=error forbids fallback to cpu", op,
                   device->name, reason);
  }
  const uint64_t so_far = count(runtime, device->backend, op, dtype, TN_LEFT_TO_HOST, reason);
  if (so_far == 1 && runtime->fallback_policy == TN_FALLBACK_WARN) {
    announce(runtime, op, dtype, reason);
  }
  return so_far ? TENON_OK : tn_no_memory();
}

void tn_fallbacks_free(tenon_runtime *runtime) {
  while (runtime->fallbacks) {
    tn_fallback_count *record = runtime->fallbacks;
    runtime->fallbacks = record->next;
    free(record);
  }
}

int tenon_fallback_at(tenon_runtime *runtime, size_t index, tenon_fallback *fallback) {
  if (!runtime || !fallback) {
    return 0;
  }
  tn_lists_lock();
  const tn_fallback_count *record = runtime->fallbacks;
  for (; record && index; index--) {
    record = record->next;
  }
  if (record) {
    tn_struct_write(fallback, &record->shown, sizeof record->shown);
  }
  tn_lists_unlock();
  return record != NULL;
}

uint64_t tenon_fallback_total(tenon_runtime *runtime) {
  uint64_t total = 0;
  tenon_fallback fallback = {.struct_size = sizeof fallback};
  for (size_t i = 0; tenon_fallback_at(runtime, i, &fallback); i++) {
    total += fallback.count;
  }
  return total;
}
