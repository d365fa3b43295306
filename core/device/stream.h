/* Keeps queued work in order, and traces a failure to the tensors that it spoilt.
 *
 * A storage belongs to the stream that used it last; another stream first waits for that one. A
 * stream's writes between two waits form an epoch, which succeeds or fails as a whole. */
#ifndef TENON_CORE_DEVICE_STREAM_H
#define TENON_CORE_DEVICE_STREAM_H

#include "base/text.h"

typedef struct tn_storage tn_storage;

/* The work queued on a stream between two waits. Storages written in it share its fate. */
typedef struct tn_epoch {
  atomic_size_t references;
  tenon_stream *stream; /* NULL once the wait has retired it */
  tenon_status status;
  char *message;
} tn_epoch;

struct tenon_stream {
  tenon_stream *next; /* a closed stream stays listed, as storages may still name it */
  tenon_device *device;
  void *handle;
  bool open;
  bool borrowed; /* its work reads what another stream wrote in an unfinished epoch */
  uint64_t waits;
  tn_epoch *epoch;
  void *staged; /* host copies that queued uploads read */
  size_t staged_bytes;
  tenon_status outcome;    /* of the wait in progress */
  tenon_status unreported; /* a failure that no caller has been given yet */
  tn_text message;
};

/* But for tn_stream_await, the caller has entered the device. */

typedef enum {
  TN_READ,
  TN_WRITE_PART, /* keeps an earlier failure */
  TN_WRITE_ALL
} tn_access;

/* Comes before work on the storage is queued: orders it after other streams' uses, refuses to read
 * what failed, and marks the use. Repeat it afterwards if the stream was drained in between. */
tenon_status tn_stream_use(tenon_stream *stream, tn_storage *storage, tn_access access);
/* Waits and retires the epoch. A failure is kept for tn_stream_report. */
void tn_stream_drain(tenon_stream *stream);
/* Drains, and gives the failure that nobody has been told of. */
tenon_status tn_stream_report(tenon_stream *stream);
/* Waits out a stream's work without the lock, so that other streams' threads can go on. */
void tn_stream_await(tenon_stream *stream);
/* Returns once no queued work uses the storage. */
void tn_storage_wait(tn_storage *storage);
void tn_epoch_release(tn_epoch *epoch);
void tn_stream_close(tenon_stream *stream);

#endif
