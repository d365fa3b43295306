#include "planted.h"

#ifndef VARIANT
#define VARIANT "sound"
#define OP "-"
#define DTYPE "-"
#endif

const char planted_variant[] = VARIANT, planted_op[] = OP, planted_dtype[] = DTYPE;

#ifdef VARIANT_extra_export
__attribute__((visibility("default"))) int planted_extra;
#endif

#ifdef VARIANT_host_import
const char *tenon_last_error(void);
__attribute__((used)) static const char *(*const imported)(void) = tenon_last_error;
#endif
