#ifndef TENON_KIT_SAVE_H
#define TENON_KIT_SAVE_H

#include "../cases/case.h"

/* Writes a case into a folder: its tensors and scalars as `tenon run` writes outputs, the
 * reference's results likewise under expected/, and the case and its other arguments in case.txt.
 */
bool kit_save_case(const kit_case *test, const char *path, problem *why);

#endif
