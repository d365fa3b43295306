/* Stores past the cache must fill whole lines in order, which a kernel that writes short or
 * scattered runs cannot do. So each task writes to one of two buffers in the cache, and meanwhile
 * sends what the task before it left in the other, which keeps reads and writes in flight together.
 * Where every run is whole lines, the buffers are left out. */

#if WIDE

typedef struct {
  global unit *buffer, *other; /* null if tasks write straight to the output */
  global unit *to;             /* `left` units are still to go here, from `from` */
  global const unit *from;
  long left;
  bool direct; /* each vector goes past the cache as it is made */
} relay;

#if CAN_STREAM
/* A task writes less than twice its span. On x86-64, all address spaces are one. */
#define DECLARE_RELAY(name, streaming, lined)                                                      \
  unit_lanes name##_room[2][2 * PAD_TASK_BYTES / sizeof(unit_lanes)];                              \
  relay name = {(global unit *)((streaming) && !(lined) ? (size_t)name##_room[0] : 0),             \
                (global unit *)(size_t)name##_room[1], .direct = (streaming) && (lined)}
#else
#define DECLARE_RELAY(name, streaming, lined) relay name = {0}
#endif

/* Whether each cell of an output starts and ends on a multiple of STREAM_BYTES. */
INLINE bool is_lined(global const unit *out, long cell) {
  return ((size_t)out | cell * sizeof(unit)) % STREAM_BYTES == 0;
}

/* Where to write what belongs at `out`. */
INLINE global unit *relay_place(const relay *r, global unit *out) {
  return r->buffer ? r->buffer : out;
}

INLINE void relay_step(relay *r) {
  if (r->left >= LANES) {
    STREAM_ALIGNED(LOAD_LANES(r->from), (global unit_lanes *)r->to);
    r->to += LANES;
    r->from += LANES;
    r->left -= LANES;
  }
}

/* Every whole vector of a task's output goes through this. */
INLINE void relay_store(relay *r, unit_lanes lanes, global unit *at) {
  if (r->direct) {
    STREAM_ALIGNED(lanes, (global unit_lanes *)at);
  } else {
    STORE_LANES(lanes, at);
    relay_step(r);
  }
}

STAGE void relay_flush(relay *restrict r) {
  while (r->left >= LANES) {
    relay_step(r);
  }
  copy_run(r->to, r->from, r->left);
  r->left = 0;
}

/* Ends a task that has written the `count` units for `out`. The last one is followed by a flush. */
INLINE void relay_pass(relay *r, global unit *out, long count) {
  if (r->buffer) {
    relay_flush(r);
    const long head = count_unaligned((size_t)out, STREAM_BYTES, sizeof(unit), count);
    copy_run(out, r->buffer, head);
    *r = (relay){r->other, r->buffer, out + head, r->buffer + head, count - head};
  }
}

#endif
