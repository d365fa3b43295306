#include "contract.h"

#include <stddef.h>

#include "../cases/random.h"

static const kit_check checks[] = {
    {"symbols", "exports only its entry point, and imports nothing from the host",
     kit_check_symbols},
    {"descriptor", "has a static descriptor with a known ABI, a valid name and whole sets of slots",
     kit_check_descriptor, true},
    {"load", "loads and unloads", kit_check_load, true},
    {"float-mode", "leaves the floating-point mode alone as it loads", kit_check_float_mode},
    {"device", "counts, describes, opens and closes its device", kit_check_device, true},
    {"allocation", "gives separate, whole and aligned allocations of odd sizes",
     kit_check_allocation},
    {"too-large", "refuses impossible allocations, and goes on working", kit_check_too_large},
    {"copies", "copies in and out at any offset and size, and touches nothing else",
     kit_check_copies},
    {"device-copies", "does the same within the device", kit_check_device_copies},
    {"strided-copies", "copies between views with any strides", kit_check_strided_copies},
    {"stream-order", "runs a stream's work in order, and finishes it before a wait returns",
     kit_check_stream_order},
    {"events", "completes an event only after the work before it", kit_check_events},
    {"sticky-errors", "reports a queued failure once, on its own stream, and recovers",
     kit_check_sticky_errors},
    {"programs", "keeps every kind of copy in order, on streams that events tie together",
     kit_check_programs},
    {"event-life", "keeps events apart, however many there are and whoever waits",
     kit_check_event_life},
    {"flush", "submits all that a stream holds, and does not wait", kit_check_flush},
    {"query", "says when an event has completed, no sooner, and does not block", kit_check_query},
    {"times", "gives the device's time between two events", kit_check_times},
    {"first-failure", "names the earliest work that failed, once", kit_check_first_failure},
    {"lost", "touches no host memory and ends every wait once the device is lost", kit_check_lost},
    {"pinned", "gives whole and aligned pinned memory, and copies through it", kit_check_pinned},
    {"unified", "takes unified memory out of the process's", kit_check_unified},
    {"peers", "copies between its devices, in order", kit_check_peers},
    {"adoption", "works on a native context, and leaves it to its owner", kit_check_adoption},
    {"older-host", "serves a host of ABI 1.0", kit_check_older_host},
    {"wear", "outlasts thousands of copies, events, allocations and streams", kit_check_wear},
    {"several-devices", "keeps its devices apart", kit_check_several_devices},
    {"threads", "takes calls from several threads", kit_check_threads},
    {"overlap", "serves two runtimes at once", kit_check_overlap},
    {"restart", "starts and stops again and again, and loses nothing", kit_check_restart},
    {"leaks", "gives back the memory, streams and events that the host frees", kit_check_leaks},
};

const kit_check *kit_check_at(int64_t index) {
  return index >= 0 && index < KIT_LENGTH(checks) ? &checks[index] : NULL;
}
