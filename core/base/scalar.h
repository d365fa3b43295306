/* Converts one element between dtypes. Floats are rounded in integer arithmetic, so the result is
 * rounded once and does not depend on the host's floating-point mode. */
#ifndef TENON_CORE_BASE_SCALAR_H
#define TENON_CORE_BASE_SCALAR_H

#include "base/macros.h"

/* tenon_scalar_cast, with the scalar's name for the message. */
tenon_status tn_scalar_cast(const char *name, tenon_scalar scalar, tenon_dtype dtype,
                            tenon_scalar *out_scalar);

#endif
