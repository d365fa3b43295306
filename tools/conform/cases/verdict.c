#include "verdict.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*watchdog)(bool slow);

__attribute__((format(printf, 4, 0))) static void record(kit_verdict *verdict, kit_outcome outcome,
                                                         const char *kind, const char *format,
                                                         va_list values) {
  pthread_mutex_lock(&lock);
  if (verdict->outcome != KIT_FAILED) {
    verdict->outcome = outcome;
    snprintf(verdict->kind, sizeof verdict->kind, "%s", kind);
    vsnprintf(verdict->message, sizeof verdict->message, format, values);
  }
  pthread_mutex_unlock(&lock);
}

void kit_record_failure(kit_verdict *verdict, const char *kind, const char *format, ...) {
  va_list values;
  va_start(values, format);
  record(verdict, KIT_FAILED, kind, format, values);
  va_end(values);
}

void kit_record_outcome(kit_verdict *verdict, kit_outcome outcome, const char *format, ...) {
  va_list values;
  va_start(values, format);
  record(verdict, outcome, "", format, values);
  va_end(values);
}

void kit_warn(kit_verdict *verdict, const char *format, ...) {
  va_list values;
  va_start(values, format);
  pthread_mutex_lock(&lock);
  vsnprintf(verdict->warning, sizeof verdict->warning, format, values);
  pthread_mutex_unlock(&lock);
  va_end(values);
}

void kit_set_watchdog(void (*tick)(bool slow)) { watchdog = tick; }

void kit_tick(void) {
  if (watchdog) {
    watchdog(false);
  }
}

void kit_tick_slow(void) {
  if (watchdog) {
    watchdog(true);
  }
}
