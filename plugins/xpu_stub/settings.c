/* The variables that shape the simulation. */
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "stub.h"

/* Room for an input and an output of more than 2^31 bytes each. */
#define DEFAULT_MEMORY (UINT64_C(6) << 30)

static bool parse_number(const char *text, size_t length, uint64_t *out_number) {
  uint64_t number = 0;
  for (size_t i = 0; i < length; i++) {
    if (text[i] < '0' || text[i] > '9' || __builtin_mul_overflow(number, 10, &number) ||
        __builtin_add_overflow(number, text[i] - '0', &number)) {
      return false;
    }
  }
  *out_number = number;
  return length > 0;
}

static tenon_status read_number(tenon_context *ctx, const char *name, const char *unit,
                                uint64_t *number) {
  const char *text = ctx->host->setting(ctx, name);
  if (text && *text && !parse_number(text, strlen(text), number)) {
    return tenon_fail(ctx, TENON_INVALID_ARGUMENT, "%s is \"%s\", but must be a whole number of %s",
                      name, text, unit);
  }
  return TENON_OK;
}

static bool parse_fault(const char *text, size_t length, xpu_simulation *simulation) {
  static const char *const prefixes[] = {[XPU_STEP_CALL] = "call:",
                                         [XPU_STEP_MALLOC] = "malloc:",
                                         [XPU_STEP_LAUNCH] = "launch:",
                                         [XPU_STEP_COPY] = "copy:",
                                         [XPU_STEP_COUNT] = "lose:"};
  if (length == strlen("no_device") && strncasecmp(text, "no_device", length) == 0) {
    simulation->no_device = 1;
    return true;
  }
  for (int step = 0; step <= XPU_STEP_COUNT; step++) {
    size_t skip = strlen(prefixes[step]);
    uint64_t *at = step < XPU_STEP_COUNT ? &simulation->fail_at[step] : &simulation->lose_at;
    if (strncasecmp(text, prefixes[step], skip) == 0) {
      return *at == 0 && parse_number(text + skip, length - skip, at) && *at > 0;
    }
  }
  return false;
}

tenon_status stub_read_settings(tenon_context *ctx, xpu_simulation *out_simulation) {
  *out_simulation = (xpu_simulation){.memory_bytes = DEFAULT_MEMORY};
  const char *batch = ctx->host->setting(ctx, "XPU_STUB_BATCH");
  /* A host of ABI 1.0 never flushes. */
  out_simulation->batches = batch && *batch && strcmp(batch, "0") != 0 && ctx->host->abi_minor > 0;
  const char *faults = ctx->host->setting(ctx, "XPU_STUB_FAULT");
  for (const char *at = faults; at && *at; at += strspn(at, ", ")) {
    size_t length = strcspn(at, ", ");
    if (length && !parse_fault(at, length, out_simulation)) {
      return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                        "XPU_STUB_FAULT is \"%s\", but takes at most one each of launch:N, copy:N, "
                        "malloc:N, call:N, lose:N and no_device, with N from 1",
                        faults);
    }
    at += length;
  }
  tenon_status status = read_number(ctx, "XPU_STUB_MEMORY", "bytes", &out_simulation->memory_bytes);
  if (status != TENON_OK) {
    return status;
  }
  return read_number(ctx, "XPU_STUB_DELAY", "microseconds", &out_simulation->delay_microseconds);
}
