/* The contract checks. They load the plugin themselves, since the core hides or repairs much of
 * what they look for. */
#ifndef TENON_KIT_CONTRACT_H
#define TENON_KIT_CONTRACT_H

#include "../cases/verdict.h"

typedef struct kit_subject {
  const char *path;
  int32_t device;
  bool one_device;
  bool thorough;
  kit_verdict *verdict;
} kit_subject;

typedef struct kit_check {
  const char *name;
  const char *claim; /* what holds if it passes */
  void (*run)(const kit_subject *subject);
  bool is_basic; /* the checks after it need it to work */
} kit_check;

/* Lists the checks in the order that they run, and gives NULL past the last. */
const kit_check *kit_check_at(int64_t index);

void kit_check_symbols(const kit_subject *subject);
void kit_check_descriptor(const kit_subject *subject);
void kit_check_load(const kit_subject *subject);
void kit_check_float_mode(const kit_subject *subject);
void kit_check_device(const kit_subject *subject);
void kit_check_allocation(const kit_subject *subject);
void kit_check_too_large(const kit_subject *subject);
void kit_check_copies(const kit_subject *subject);
void kit_check_device_copies(const kit_subject *subject);
void kit_check_strided_copies(const kit_subject *subject);
void kit_check_stream_order(const kit_subject *subject);
void kit_check_events(const kit_subject *subject);
void kit_check_sticky_errors(const kit_subject *subject);
void kit_check_several_devices(const kit_subject *subject);
void kit_check_threads(const kit_subject *subject);
void kit_check_overlap(const kit_subject *subject);
void kit_check_restart(const kit_subject *subject);
void kit_check_leaks(const kit_subject *subject);

#endif
