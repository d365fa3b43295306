/* Who keeps borrowed memory alive. An array that was made from one of our tensors and comes back
 * owns that tensor, which owns the array before it, so a loop would build a chain without end. It
 * is known by its bytes, whatever library it went through, and their first owner serves for it. */
#include "binding.h"

#include <search.h>

static void *firsts;

static int compare(const void *left, const void *right) {
  const borrowed_buffer *a = left;
  const borrowed_buffer *b = right;
  return a->low != b->low ? (a->low > b->low) - (a->low < b->low)
                          : (a->high > b->high) - (a->high < b->high);
}

static bool measure(tenon_tensor *tensor, borrowed_buffer *span) {
  void *address = NULL;
  if (tenon_tensor_device(tensor) != binding.cpu || !tenon_tensor_count(tensor) ||
      tenon_tensor_data(tensor, &address) != TENON_OK) {
    return false;
  }
  const int64_t size = (int64_t)tenon_dtype_size(tenon_tensor_dtype(tensor));
  span->low = (uintptr_t)address;
  span->high = span->low + (uintptr_t)size;
  for (int32_t axis = 0; axis < tenon_tensor_rank(tensor); axis++) {
    const int64_t steps = tenon_tensor_shape(tensor)[axis] - 1;
    const int64_t reach = steps * tenon_tensor_strides(tensor)[axis] * size;
    *(reach < 0 ? &span->low : &span->high) += (uintptr_t)reach;
  }
  return true;
}

static void release_owner(borrowed_buffer *self) {
  if (self->release) {
    self->release(self);
    self->release = NULL;
  }
}

borrowed_buffer *borrowed_create(void) {
  borrowed_buffer *self = PyMem_Calloc(1, sizeof *self);
  return self ? self : (borrowed_buffer *)PyErr_NoMemory();
}

void borrowed_keep(borrowed_buffer *self, tenon_tensor *tensor, PyObject *producer) {
  borrowed_buffer **found = measure(tensor, self) ? tsearch(self, &firsts, compare) : NULL;
  if (!found) {
    if (!tenon_tensor_count(tensor)) {
      release_owner(self);
    }
    return;
  }
  borrowed_buffer *first = self->first = *found;
  first->followers += first != self;
  if (first->exported) {
    release_owner(self);
  } else if (!first->producer) {
    Py_XINCREF(producer);
    first->producer = producer;
  }
}

borrowed_buffer *borrowed_find(tenon_tensor *tensor) {
  borrowed_buffer span;
  borrowed_buffer **found =
      firsts && measure(tensor, &span) ? tfind(&span, &firsts, compare) : NULL;
  return found ? *found : NULL;
}

void borrowed_release(borrowed_buffer *self) {
  if (self->followers > 0) {
    self->followers--;
    return;
  }
  borrowed_buffer *first = self->first == self ? NULL : self->first;
  if (self->first == self) {
    tdelete(self, &firsts, compare);
  }
  release_owner(self);
  Py_XDECREF(self->producer);
  PyMem_Free(self);
  if (first) {
    borrowed_release(first);
  }
}
