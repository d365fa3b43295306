#include "device/memory.h"

#include "base/error.h"

tn_failure *tn_failure_create(tenon_status status, const char *message) {
  static tn_failure nameless = {1, TENON_DEVICE_ERROR, "(the reason was lost)"};
  const size_t bytes = strlen(message) + 1;
  tn_failure *failure = malloc(sizeof *failure + bytes);
  if (!failure) {
    return tn_failure_retain(&nameless);
  }
  *failure = (tn_failure){1, status, memcpy(failure + 1, message, bytes)};
  return failure;
}

tn_failure *tn_failure_retain(tn_failure *failure) {
  if (failure) {
    failure->references++;
  }
  return failure;
}

void tn_failure_release(tn_failure *failure) {
  if (failure && --failure->references == 0) {
    free(failure);
  }
}

static tn_memory **bucket_of(tn_memories *all, const tn_memory *memory) {
  return &all->buckets[(uintptr_t)memory->span.space * UINT64_C(0x9e3779b97f4a7c15) >> 56];
}

void tn_memory_track(tn_memories *all, tn_memory *memory) {
  memory->link = bucket_of(all, memory);
  memory->next = *memory->link;
  if (memory->next) {
    memory->next->link = &memory->next;
  }
  *memory->link = memory;
}

void tn_memory_untrack(tn_memory *memory) {
  if (memory->link) {
    *memory->link = memory->next;
    if (memory->next) {
      memory->next->link = memory->link;
    }
  }
  tn_failure_release(memory->failure);
  free(memory->by_stream);
  *memory = (tn_memory){0};
}

tn_memory *tn_memory_next_alias(tn_memories *all, tn_memory *memory, tn_span span,
                                tn_memory *previous) {
  if (!memory->is_shared) {
    return previous ? NULL : memory;
  }
  tn_memory *alias = previous ? previous->next : *bucket_of(all, memory);
  while (alias && alias != memory && !tn_spans_overlap(alias->span, span)) {
    alias = alias->next;
  }
  return alias;
}

tenon_status tn_memory_inherit(tn_memories *all, tn_memory *memory, size_t stream_count) {
  for (tn_memory *other = *bucket_of(all, memory); other; other = other->next) {
    if (other == memory || !tn_spans_overlap(other->span, memory->span)) {
      continue;
    }
    TN_TRY(tn_memory_reserve(memory, stream_count));
    memory->is_shared = other->is_shared = true;
    memory->last_writer = other->last_writer;
    tn_memory_add_sources(memory, other);
    for (size_t i = 0; i < other->stream_count; i++) {
      tn_numbers *numbers = &memory->by_stream[i];
      numbers->read = tn_later(numbers->read, other->by_stream[i].read);
      numbers->written = tn_later(numbers->written, other->by_stream[i].written);
    }
  }
  return TENON_OK;
}

tenon_status tn_memory_reserve(tn_memory *memory, size_t stream_count) {
  if (memory->stream_count < stream_count) {
    tn_numbers *grown = realloc(memory->by_stream, stream_count * sizeof *grown);
    if (!grown) {
      return tn_no_memory();
    }
    memset(grown + memory->stream_count, 0, (stream_count - memory->stream_count) * sizeof *grown);
    memory->by_stream = grown;
    memory->stream_count = stream_count;
  }
  return TENON_OK;
}

void tn_memory_add_sources(tn_memory *to, const tn_memory *from) {
  for (size_t i = 0; i < from->stream_count; i++) {
    to->by_stream[i].source = tn_later(to->by_stream[i].source, from->by_stream[i].source);
  }
  if (!to->failure) {
    to->failure = tn_failure_retain(from->failure);
  }
}

void tn_memory_discard(tn_memory *memory) {
  for (size_t i = 0; i < memory->stream_count; i++) {
    memory->by_stream[i].source = 0;
  }
  tn_failure_release(memory->failure);
  memory->failure = NULL;
  memory->last_writer = NULL;
}

void tn_memories_spoil(tn_memories *all, size_t stream, uint64_t first, tn_failure *failure) {
  for (size_t i = 0; i < TN_COUNT(all->buckets); i++) {
    for (tn_memory *memory = all->buckets[i]; memory; memory = memory->next) {
      if (!memory->failure && tn_memory_numbers(memory, stream).source >= first) {
        memory->failure = tn_failure_retain(failure);
      }
    }
  }
}
