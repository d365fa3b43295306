#include "sums.h"

#define TEMPLATE "sums_typed.h"
#include "each_kind.h"

const sum_loops *sums_for(tenon_dtype dtype) {
  static const sum_loops *const loops[] = FOR_EACH_KIND(loops);
  return loops[kind_of(dtype)];
}
