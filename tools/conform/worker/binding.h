/* A call's tensors laid out in regions, and turned into the values that tenon_call takes. */
#ifndef TENON_KIT_BINDING_H
#define TENON_KIT_BINDING_H

#include "region.h"

typedef struct kit_slot {
  kit_piece **pieces;   /* one for each of the value's tensors; NULL where it has no storage */
  tenon_tensor **items; /* their views, as a list takes them */
  tenon_tensor *owned;  /* a tensor that lies in no region */
} kit_slot;

typedef struct kit_binding {
  kit_call *call;
  kit_region *regions; /* those with outputs come last */
  int64_t region_count;
  int64_t bytes, largest_bytes; /* of the tensors in all the regions, and in the largest */
  kit_slot in_slots[KIT_MAX_VALUES], out_slots[KIT_MAX_VALUES];
  tenon_value in[KIT_MAX_VALUES], out[KIT_MAX_VALUES]; /* in the order of the call's */
} kit_binding;

/* Its memory belongs to the call. False if that runs out. */
bool kit_binding_plan(kit_binding *binding, kit_call *call);
/* Places the regions and makes the values for one run. Release them even after a failure. */
tenon_status kit_binding_place(kit_binding *binding, tenon_runtime *runtime, kit_run *run);
/* Calls the op, with each value at the place that its name has in the schema. */
tenon_status kit_binding_call(kit_binding *binding, const tenon_op *op,
                              const tenon_options *options);
/* Overwrites the host memory that a call has borrowed, after making new values for the next. */
tenon_status kit_binding_renew(kit_binding *binding);
/* The value with these tensors in it. A SelectedRows is left for the caller to make. */
void kit_value_with(const kit_value *value, tenon_tensor **items, tenon_value *to);
void kit_binding_release(kit_binding *binding);
bool kit_binding_verify(const kit_binding *binding, kit_run *run, kit_expectation expectation);

#endif
