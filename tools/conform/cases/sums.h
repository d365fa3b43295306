/* Expected sums, with the range of results that every order of addition stays within.
 *
 * Adding n terms in any order, at unit roundoff u, errs by at most (n - 1) u times the sum of their
 * magnitudes. It does not err at all if every term is a multiple of some power of two q and the
 * magnitudes sum to less than q / u, since each partial sum then fits. u is that of float32 for
 * float32 and narrower, and that of float64 otherwise. Rounding is monotone, so rounding the two
 * ends of that range to the dtype bounds the result. */
#ifndef TENON_KIT_SUMS_H
#define TENON_KIT_SUMS_H

#include "call.h"

typedef struct kit_tally {
  long double sum;
  double magnitude; /* of the finite terms */
  int32_t terms;    /* that are finite and not zero */
  int32_t quantum;  /* the exponent of the lowest bit set in any of them */
} kit_tally;

typedef struct kit_sums {
  kit_tensor *to;
  kit_tally *tallies; /* one for each part of a float tensor; integers add up in `to` itself */
} kit_sums;

/* `to` holds zeros. */
kit_sums kit_sums_begin(kit_call *call, kit_tensor *to);
void kit_sums_add(const kit_sums *sums, int64_t to_index, const kit_tensor *from,
                  int64_t from_index);
/* Stores the rounded sums and their ranges. */
void kit_sums_end(kit_call *call, const kit_sums *sums);

/* For results that are more than a sum. The error is infinite if the sum may overflow. */
long double kit_roundoff(const kit_format *format);
double kit_largest(const kit_format *format); /* of the type that it computes in */
long double kit_tally_error(const kit_tally *tally, const kit_format *format);
/* Gives a float tensor rules, all KIT_RULE_BITS. */
bool kit_allow_error(kit_call *call, kit_tensor *tensor);
void kit_expect(kit_tensor *tensor, int64_t part, long double exact, long double error, int rule);

/* Whether the bits are a right answer for that part. */
bool kit_accepts(const kit_tensor *tensor, int64_t part, uint64_t bits);

#endif
