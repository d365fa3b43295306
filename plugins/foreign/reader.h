/* Walks a manifest's JSON, keeping the path to the current key for messages. */
#ifndef TENON_FOREIGN_READER_H
#define TENON_FOREIGN_READER_H

#include <jansson.h>

#include "manifest.h"

/* A key or an index, under its parent. Each lives in the frame of the function that reads it. */
typedef struct place {
  const struct place *parent;
  const char *key; /* NULL for an index */
  size_t index;
  json_t *value; /* NULL if the key is absent */
} place;

/* A function that takes a reader returns false or NULL once it has recorded a failure. */
typedef struct reader {
  manifest *manifest;
  json_t *constants;
  tenon_status status;
  char *message;
  size_t capacity;
} reader;

/* Keys match in any letter case. */
place place_key(const place *parent, const char *key);
place place_index(const place *parent, size_t index);

__attribute__((format(printf, 3, 4))) void reader_report(reader *self, const place *at,
                                                         const char *format, ...);
#define reader_fail(...) (reader_report(__VA_ARGS__), false)

bool reader_out_of_memory(reader *self);
/* Zeroed, and owned by the manifest. */
void *reader_allocate(reader *self, size_t bytes);
char *reader_copy(reader *self, const char *text, size_t length);
void reader_free_blocks(struct block *blocks);

/* Says that the value is missing, or is not `expected`. */
void reader_refuse(reader *self, const place *at, const char *expected);
/* `keys` lists those allowed, as "a, b, c"; "comment" always is. */
bool reader_object(reader *self, const place *at, const char *keys);
bool reader_array(reader *self, const place *at, size_t least, size_t most);
const char *reader_text(reader *self, const place *at);
/* These two leave the result alone if the key is absent. */
bool reader_optional_text(reader *self, const place *at, const char **text);
bool reader_choice(reader *self, const place *at, const char *choices, int *position);
const char *reader_name(reader *self, const place *at);
bool reader_dtype(reader *self, const place *at, tenon_dtype *out_dtype);
const expression *reader_expression(reader *self, const place *at, const scope *names);

/* The parts of a manifest: op.c and kernel.c. */
bool read_op(reader *self, const place *at, bound_op *op);
bool read_kernel(reader *self, const place *at, const bound_op *op, bound_kernel *kernel);
/* The place of the operand of that name, or -1. */
int find_operand(const operand *operands, int count, const char *name);

#endif
