/* The arguments and outputs of any schema, as a case's settings shape them. They are matched to the
 * schema by name, so their order is free and one that is not added takes its default.
 *
 * Once the call is not kit_ready, tensors have no data, so test that before computing. */
#ifndef TENON_KIT_OPERANDS_H
#define TENON_KIT_OPERANDS_H

#include "call.h"

/* ---- Settings. Asking for one makes it a field of the op's cases. ---- */

/* The text of OWNER.NAME, or NULL. The op's own settings have the owner "". */
const char *kit_setting_text(kit_call *call, const char *owner, const char *name);
int64_t kit_setting_int(kit_call *call, const char *owner, const char *name, int64_t otherwise);
/* Its place among the words, which have commas between. */
int64_t kit_setting_word(kit_call *call, const char *owner, const char *name, const char *words,
                         int64_t otherwise);
/* For an operand's own value of one of the case's fields. */
int64_t kit_setting_field(kit_call *call, const char *owner, const char *name, int64_t otherwise);
tenon_dtype kit_setting_dtype(kit_call *call, const char *owner, const char *name,
                              tenon_dtype otherwise);
/* Up to TENON_MAX_RANK numbers; `items` is NULL if the case does not have it. */
tenon_ints kit_setting_ints(kit_call *call, const char *owner, const char *name);
enum { KIT_MAX_STATED = 40 };
/* Reads and counts the numbers of OWNER.values, which repeat to fill a tensor's parts. */
int kit_setting_values(kit_call *call, const char *owner, long double values[KIT_MAX_STATED]);
/* Refuses a case with a setting that nothing asked for, and lists those that were. */
void kit_check_settings(kit_call *call);

/* ---- Attributes. Each reads the setting .NAME and passes it as the argument NAME. Without the
 * setting it passes nothing and returns `otherwise`, which tests the schema's default. ---- */

int64_t kit_int_attribute(kit_call *call, const char *name, int64_t otherwise);
/* A scalar, passed as float64. */
double kit_float_attribute(kit_call *call, const char *name, double otherwise);
tenon_ints kit_ints_attribute(kit_call *call, const char *name, tenon_ints otherwise);
/* A string; gives its place among the words. */
int64_t kit_word_attribute(kit_call *call, const char *name, const char *words, int64_t otherwise);
tenon_dtype kit_dtype_attribute(kit_call *call, const char *name, tenon_dtype otherwise);

/* ---- Tensors ---- */

/* An input in any dtype. It follows NAME.layout, NAME.data, NAME.values and NAME.is, an
 * earlier input. */
kit_tensor *kit_operand(kit_call *call, const char *name, tenon_dtype dtype, int32_t rank,
                        const int64_t *shape);
/* The same for one that broadcasts to `shape`. NAME.ones has a bit for each axis of extent 1, from
 * the last; NAME.drop counts leading axes that it lacks; NAME.number=1 passes it as a number. */
kit_tensor *kit_broadcast_operand(kit_call *call, const char *name, tenon_dtype dtype, int32_t rank,
                                  const int64_t *shape);
/* Call it after changing an input's elements, so that one with a zero stride repeats again. */
void kit_tensor_changed(kit_tensor *tensor);

/* The element of `tensor` that broadcasts to element `index` of `whole`. */
int64_t kit_broadcast_index(const kit_tensor *tensor, const kit_tensor *whole, int64_t index);
/* Between a row-major index and a position on each axis. */
void kit_unravel(const kit_tensor *tensor, int64_t index, int64_t *position);
int64_t kit_ravel(const kit_tensor *tensor, const int64_t *position);

/* For call.c: the argument that OWNER.is names, which must be like this tensor; or NULL. */
const kit_value *kit_same_as(kit_call *call, const char *owner, tenon_dtype dtype, int32_t rank,
                             const int64_t *shape);

#endif
