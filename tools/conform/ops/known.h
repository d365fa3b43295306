/* Cases whose right values are written down, and at which other libraries have gone wrong. */
#ifndef TENON_KIT_KNOWN_VALUES_H
#define TENON_KIT_KNOWN_VALUES_H

#include "ops.h"

/* Adds the family "known". */
void kit_add_known(kit_plan *plan);
/* Refuses a case in which an output's NAME.values are not, to four places, the reference's. */
void kit_check_stated_results(kit_call *call);

#endif
