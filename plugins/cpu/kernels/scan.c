/* cummax and cummin: how a tensor is cut into lines, blocks and strips of columns. Three quarters
 * of the bytes are writes, so the rate of a plain fill bounds them, whatever the size of a piece or
 * the distance of a prefetch. */
#include "move.h"
#include "scan_loops.h"

enum {
  PIECE = SINK_PIECE / 8, /* elements that go to the sinks at once */
  SHORT_LINE = 128,
  WALK_COST = 32, /* of an element, in bytes moved */
  FEW_COLUMNS = 8,
  SHARED_ROW = 256, /* see strip_width */
  STRIP = 1024,     /* the most columns that advance together */
  BLOCK_BYTES =
      128 << 10 /* of a line that threads share; it is read twice, so it must stay cached */
};

_Static_assert((int)PIECE <= MOST_WALKED, "a piece is walked at once");

typedef struct {
  const char *x;
  char *out;
  char *indices;
  axis_split shape;
  int64_t size, index_size;
  ordering order;
  const scan_loops *loops;
  bool streams;
  int64_t part;  /* elements in a block, or columns in a strip */
  int64_t parts; /* in one line or one row */
  _Atomic int64_t *posts, *next_block;
} scan_job;

typedef struct {
  sink values, indices;
} outputs;

static void outputs_open(outputs *to, const scan_job *job, int64_t element) {
  sink_open(&to->values, job->out + element * job->size, job->streams);
  sink_open(&to->indices, job->indices + element * job->index_size, job->streams);
}

static void outputs_commit(outputs *to, const scan_job *job, int64_t count) {
  sink_commit(&to->values, count * job->size);
  sink_commit(&to->indices, count * job->index_size);
}

static void outputs_close(outputs *to) {
  sink_close(&to->values);
  sink_close(&to->indices);
}

static pattern pattern_of_integer(int64_t value, int64_t size) {
  const uint64_t mask = UINT64_MAX >> (64 - 8 * size);
  uint64_t word = (uint64_t)value & mask;
  for (int64_t bits = 8 * size; bits < 64; bits *= 2) {
    word |= word << bits;
  }
  return (pattern){{word, word}};
}

static void repeat_leader(outputs *to, const scan_job *job, const leader *best, int64_t count) {
  sink_fill(&to->values, pattern_of_integer(best->value, job->size), count * job->size);
  sink_fill(&to->indices, pattern_of_integer(best->index, job->index_size),
            count * job->index_size);
}

/* New leaders are rare in most data, and between them the outputs are plain fills. */
static leader scan_line(outputs *to, const scan_job *job, const char *line, int64_t first,
                        int64_t end, leader best) {
  const int64_t step = max64(LINE / job->size, 16);
  while (first < end) {
    const char *x = line + first * job->size;
    const int64_t most = min64(PIECE, end - first);
    const int64_t quiet =
        best.key == INT64_MIN ? 0 : job->loops->count_below(&job->order, x, most, best.key);
    if (quiet) {
      prefetch(x, READ_AHEAD, quiet * job->size);
      repeat_leader(to, job, &best, quiet);
      first += quiet;
    }
    if (quiet < most) {
      const int64_t count = min64(step, end - first);
      const stretch part = {x + quiet * job->size,
                            sink_reserve(&to->values),
                            sink_reserve(&to->indices),
                            first,
                            {1, count, 1}};
      job->loops->walk(&job->order, &best, &part, job->index_size);
      outputs_commit(to, job, count);
      first += count;
    }
  }
  return best;
}

static void scan_whole_lines(const void *argument, int64_t begin, int64_t end) {
  const scan_job *job = argument;
  const int64_t extent = job->shape.extent;
  outputs to;
  outputs_open(&to, job, begin * extent);
  for (int64_t line = begin; line < end; line++) {
    scan_line(&to, job, job->x + line * extent * job->size, 0, extent, NO_LEADER);
  }
  outputs_close(&to);
}

/* Threads share long lines in blocks, and read them from memory once. While a thread writes one
 * block, it finds the leader of its next, and posts that. It then looks back over the earlier
 * blocks' posts until one covers the line's start. It works out a missing post itself, so no thread
 * ever waits for another. */
enum { POSTED = 1, FROM_START = 2, POST_SHIFT = 2 };

typedef struct {
  int64_t number; /* among all the lines' blocks */
  const char *line;
  int64_t first, end; /* of what is left to do */
  leader best;
} block;

static block block_at(const scan_job *job, int64_t number) {
  if (number >= job->shape.outer * job->parts) {
    return (block){.best = NO_LEADER};
  }
  const int64_t first = number % job->parts * job->part;
  return (block){number, job->x + number / job->parts * job->shape.extent * job->size, first,
                 min64(first + job->part, job->shape.extent), NO_LEADER};
}

static leader leader_at(const scan_job *job, const char *line, int64_t index) {
  const char *x = line + index * job->size;
  return (leader){job->loops->key_at(&job->order, x), (int64_t)pattern_of(x, job->size).words[0],
                  index};
}

static void search_piece(const scan_job *job, block *ahead) {
  const char *x = ahead->line + ahead->first * job->size;
  const int64_t count = min64(PIECE, ahead->end - ahead->first);
  const int64_t quiet = ahead->best.key == INT64_MIN
                            ? 0
                            : job->loops->count_below(&job->order, x, count, ahead->best.key);
  prefetch(x, READ_AHEAD, count * job->size);
  if (quiet < count) {
    const int64_t found =
        job->loops->find_leader(&job->order, x + quiet * job->size, count - quiet);
    const leader challenger = leader_at(job, ahead->line, ahead->first + quiet + found);
    ahead->best = challenger.key >= ahead->best.key ? challenger : ahead->best;
  }
  ahead->first += count;
}

static int64_t finish_search(const scan_job *job, block *ahead) {
  while (ahead->first < ahead->end) {
    search_piece(job, ahead);
  }
  return ahead->best.index << POST_SHIFT | POSTED;
}

/* The leader of all that precedes a block in its line. */
static leader look_back(const scan_job *job, const block *own) {
  leader best = NO_LEADER;
  for (int64_t after = own->number, post = 0; after % job->parts && !(post & FROM_START); after--) {
    post = atomic_load(&job->posts[after - 1]);
    if (!post) {
      block late = block_at(job, after - 1);
      post = finish_search(job, &late);
    }
    const leader found = leader_at(job, own->line, post >> POST_SHIFT);
    best = after == own->number || found.key > best.key ? found : best;
  }
  return best;
}

/* Each thread runs this until the blocks are gone, so the items mean nothing. */
static void scan_blocks(const void *argument, int64_t begin, int64_t end) {
  (void)begin, (void)end;
  const scan_job *job = argument;
  block ahead = block_at(job, atomic_fetch_add(job->next_block, 1));
  while (ahead.line) {
    block own = block_at(job, ahead.number);
    atomic_store(&job->posts[own.number], finish_search(job, &ahead));
    own.best = look_back(job, &own);
    const bool overtakes = ahead.best.key >= own.best.key;
    atomic_store(&job->posts[own.number],
                 (overtakes ? ahead.best : own.best).index << POST_SHIFT | POSTED | FROM_START);

    ahead = block_at(job, atomic_fetch_add(job->next_block, 1));
    outputs to;
    outputs_open(&to, job, own.number / job->parts * job->shape.extent + own.first);
    for (; own.first < own.end; own.first += PIECE) {
      const int64_t count = min64(PIECE, own.end - own.first);
      if (ahead.first < ahead.end) {
        search_piece(job, &ahead);
      }
      if (overtakes) {
        own.best = scan_line(&to, job, own.line, own.first, own.first + count, own.best);
      } else {
        repeat_leader(&to, job, &own.best, count);
      }
    }
    outputs_close(&to);
  }
}

/* For lines too short, or columns too few, to fill a vector. A piece is a few whole slabs, or some
 * rows of one. */
static void scan_narrow(const void *argument, int64_t begin, int64_t end) {
  const scan_job *job = argument;
  const int64_t extent = job->shape.extent;
  const int64_t inner = job->shape.inner;
  const int64_t rows = PIECE / inner;
  const int64_t slabs = max64(rows / extent, 1);
  outputs to;
  outputs_open(&to, job, begin * extent * inner);
  leader best[FEW_COLUMNS];
  for (int64_t slab = begin; slab < end; slab += slabs) {
    for (int64_t row = 0; row < extent; row += rows) {
      const stretch part = {job->x + (slab * extent + row) * inner * job->size,
                            sink_reserve(&to.values),
                            sink_reserve(&to.indices),
                            row,
                            {min64(slabs, end - slab), min64(rows, extent - row), inner}};
      job->loops->walk(&job->order, best, &part, job->index_size);
      outputs_commit(&to, job, part.shape.outer * part.shape.extent * inner);
    }
  }
  outputs_close(&to);
}

/* Over half the time goes to comparing with each column's leader, which does not overlap the
 * streamed writes. Wider strips are no faster. */
static void scan_strips(const void *argument, int64_t begin, int64_t end) {
  const scan_job *job = argument;
  const int64_t size = job->size;
  const int64_t index_size = job->index_size;
  const int64_t inner = job->shape.inner;
  _Alignas(LINE) char keys[STRIP * 8];
  _Alignas(LINE) char values[STRIP * 8];
  _Alignas(LINE) char indices[STRIP * 8];
  outputs to;
  outputs_open(&to, job, 0);
  for (int64_t item = begin; item < end; item++) {
    const int64_t column = item % job->parts * job->part;
    const int64_t width = min64(job->part, inner - column);
    int64_t start = item / job->parts * job->shape.extent * inner + column;
    memset(values, 0, (size_t)(width * size));
    memset(indices, 0, (size_t)(width * index_size));
    for (int64_t row = 0; row < job->shape.extent; row++, start += inner) {
      sink_seek(&to.values, job->out + start * size);
      sink_seek(&to.indices, job->indices + start * index_size);
      for (int64_t i = 0; i < width; i += PIECE) {
        const int64_t count = min64(PIECE, width - i);
        const stretch part = {job->x + (start + i) * size,
                              values + i * size,
                              indices + i * index_size,
                              row,
                              {1, 1, count}};
        job->loops->advance(&job->order, &part, keys + i * size, index_size);
        prefetch(part.x,
                 i + 2 * PIECE < width ? 2 * PIECE * size : (inner - width + 2 * PIECE) * size,
                 count * size);
        sink_copy(&to.values, part.out, count * size);
        sink_copy(&to.indices, part.indices, count * index_size);
      }
    }
  }
  outputs_close(&to);
}

static tenon_status scan_shared_lines(tenon_context *ctx, scan_job *job, int64_t traffic) {
  cpu_device *device = ctx->plugin_state;
  job->part = BLOCK_BYTES / job->size;
  job->parts = divide_up(job->shape.extent, job->part);
  const int64_t blocks = job->shape.outer * job->parts;
  const size_t bytes = (size_t)blocks * sizeof *job->posts;
  void *posts = NULL;
  const tenon_status status = ctx->host->host_scratch(ctx, bytes, &posts);
  if (status == TENON_OK) {
    _Atomic int64_t next_block = 0;
    scan_job shared = *job;
    shared.posts = memset(posts, 0, bytes);
    shared.next_block = &next_block;
    cpu_threads_run(&device->threads, traffic, blocks, scan_blocks, &shared);
  }
  return status;
}

static tenon_status scan(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out,
                         bool minimum) {
  cpu_device *device = ctx->plugin_state;
  const tenon_view *x = in[TENON_SCAN_X].as.tensor;
  const tenon_view *indices = out[1].as.tensor;
  const int64_t traffic = 2 * bytes_of(x) + bytes_of(indices);
  const int64_t threads = cpu_threads_for(&device->threads, traffic);
  scan_job job = {.x = data_of(x),
                  .out = data_of(out[0].as.tensor),
                  .indices = data_of(indices),
                  .shape = split_at(x, in[TENON_SCAN_AXIS].as.integer),
                  .size = size_of(x),
                  .index_size = size_of(indices),
                  .order = ordering_of(x->dtype, minimum),
                  .loops = scan_loops_for(size_of(x)),
                  .streams = should_stream(device, traffic)};
  const axis_split shape = job.shape;
  if (shape.inner > FEW_COLUMNS) {
    job.part = strip_width(device, traffic, shape, SHARED_ROW, STRIP);
    job.parts = divide_up(shape.inner, job.part);
    cpu_threads_run(&device->threads, traffic, shape.outer * job.parts, scan_strips, &job);
  } else if (shape.inner > 1 || shape.extent < SHORT_LINE) {
    cpu_threads_run(&device->threads, x->count * WALK_COST, shape.outer, scan_narrow, &job);
  } else if (threads > 1 && shape.outer < 8 * threads && shape.extent * job.size > BLOCK_BYTES &&
             bytes_of(x) > 2 * BLOCK_BYTES) {
    return scan_shared_lines(ctx, &job, traffic);
  } else {
    /* Leaders are many at the start of a line. */
    const int64_t work = traffic + shape.outer * SHORT_LINE * WALK_COST;
    cpu_threads_run(&device->threads, work, shape.outer, scan_whole_lines, &job);
  }
  return TENON_OK;
}

KERNEL(cummax) { return scan(ctx, in, out, false); }

KERNEL(cummin) { return scan(ctx, in, out, true); }

KERNELS(scan, {.op = "cummax", ORDERED, cummax}, {.op = "cummin", ORDERED, cummin});
