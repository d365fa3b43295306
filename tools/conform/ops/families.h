/* Families that every op gets, made from the function that it gave to kit_add_common. */
#ifndef TENON_KIT_FAMILIES_H
#define TENON_KIT_FAMILIES_H

#include "../cases/plan.h"

void kit_add_families(kit_plan *plan);

#endif
