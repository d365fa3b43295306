/* Order and failure on a device with streams.
 *
 * A work is one kernel or one copy. A stream numbers its works, and runs them in that order.
 *
 * Order. A memory remembers, for each stream, the last work that read it and the last that wrote
 * it. A read waits for other streams' writes, and a write for their reads and writes: on the device
 * if it has events, else on the host. So readers overlap. What happens to one wrap happens to the
 * wraps that it overlaps.
 *
 * Failure. A memory also remembers, for each stream, the last work that its contents were computed
 * from; overwriting all of it starts afresh. A stream that fails may have skipped all that
 * followed, so its failure spoils each memory computed from its first failed work or a later one,
 * and fails each stream that has read such a memory. Which work that was, the driver says; if it
 * cannot, it is the first since the stream's last good wait, or for a bad index the first that read
 * indices. A spoilt memory cannot be read. A stream reports its failure once, and works on.
 *
 * On a device without streams, a work only holds the device's lock. */
#ifndef TENON_CORE_DEVICE_WORK_H
#define TENON_CORE_DEVICE_WORK_H

#include "device/device.h"

typedef enum {
  TN_READ,
  TN_WRITE_SOME, /* of the span */
  TN_WRITE_ALL
} tn_access;

typedef struct tn_use {
  tn_memory *memory;
  tn_span span;
  tn_access access;
} tn_use;

typedef struct tn_work {
  tenon_stream *stream;
  const tn_use *uses;
  size_t use_count;
  bool reads_indices;
  bool will_wait;  /* for its stream, so that as much of that as can be is done before it begins */
  bool is_read;    /* the host takes its result, and so its failure */
  bool holds_host; /* the caller's host memory is in use until it has finished */

  size_t refused;   /* the use that made tn_work_begin fail, or use_count */
  tn_memory result; /* what it was computed from */
} tn_work;

/* Orders the work, enters its stream and gives it a number. On success, end it. */
tenon_status tn_work_begin(tn_work *work);
/* Adds an output that the pool has just given for this stream. */
tenon_status tn_work_add_output(tn_work *work, tn_memory *memory);
/* Leaves the stream, and returns `status` if that is a failure. */
tenon_status tn_work_end(tn_work *work, tenon_status status);

/* Makes what `stream` queues from now on follow a work of `other`. The caller is in neither. */
tenon_status tn_stream_follow(tenon_stream *stream, tenon_stream *other, uint64_t work);

/* The stream whose unfinished work this use must follow, if `stream` does not follow it yet; else
 * NULL. The caller holds the lists lock. */
tenon_stream *tn_find_hazard(const tenon_stream *stream, const tn_use *use, uint64_t *out_work);

#endif
