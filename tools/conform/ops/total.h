/* Sums of computed terms, such as products, with the magnitude that bounds their error. */
#ifndef TENON_KIT_TOTAL_H
#define TENON_KIT_TOTAL_H

#include <math.h>

#include "../cases/sums.h"
#include <float.h>

#include "../cases/wide.h"

typedef struct kit_total {
  kit_wide sum, magnitude; /* the latter of the finite terms */
  int64_t count;
  bool has_fraction;
} kit_total;

static inline void kit_total_add(kit_total *total, kit_wide term) {
  const kit_wide rounder = 1.5L / LDBL_EPSILON; /* adding it leaves no bits for a fraction */
  total->sum += term;
  total->magnitude += isfinite(term) ? fabsl(term) : 0;
  total->count++;
  total->has_fraction = total->has_fraction || term + rounder - rounder != term;
}

/* Within `count` + `roundings` unit roundoffs of the magnitude. With no further roundings, the
 * terms are products of two inputs, and small whole ones must add up exactly. */
void kit_put_total(kit_call *call, kit_tensor *out, int64_t index, const kit_total *total,
                   int roundings);
/* The least normal number, in unit roundoffs. */
kit_wide kit_flushed(const kit_tensor *tensor);
/* Within that and so many unit roundoffs, for an op whose steps may flush a denormal to 0. */
void kit_put_roundoffs(kit_call *call, kit_tensor *out, int64_t index, kit_wide exact,
                       kit_wide roundoffs);
/* kit_sums_end for an op whose bits may depend on alignment and threads, and whose 0 may be -0. */
void kit_put_sums(kit_call *call, const kit_sums *sums);
/* The elements of a real float tensor, for a reference that reads each many times. */
const double *kit_doubles(kit_call *call, const kit_tensor *tensor);

#endif
