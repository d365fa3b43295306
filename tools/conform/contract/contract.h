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
  bool quick;
  const char *lose; /* NAME=VALUE, a setting under which the device gets lost; or "" */
  double timeout;   /* in seconds, for a wait that the kit makes by polling; 0 for none */
  bool loses;       /* the host gives that setting */
  bool as_1_0;      /* the host acts as one of ABI 1.0 */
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
void kit_check_programs(const kit_subject *subject);
void kit_check_event_life(const kit_subject *subject);
void kit_check_flush(const kit_subject *subject);
void kit_check_query(const kit_subject *subject);
void kit_check_times(const kit_subject *subject);
void kit_check_first_failure(const kit_subject *subject);
void kit_check_lost(const kit_subject *subject);
void kit_check_pinned(const kit_subject *subject);
void kit_check_unified(const kit_subject *subject);
void kit_check_peers(const kit_subject *subject);
void kit_check_adoption(const kit_subject *subject);
void kit_check_older_host(const kit_subject *subject);
void kit_check_wear(const kit_subject *subject);
void kit_check_several_devices(const kit_subject *subject);
void kit_check_threads(const kit_subject *subject);
void kit_check_overlap(const kit_subject *subject);
void kit_check_restart(const kit_subject *subject);
void kit_check_leaks(const kit_subject *subject);

#endif
