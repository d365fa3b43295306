/* --require: the kernels that a plugin must have. */
#ifndef TENON_KIT_PROFILE_H
#define TENON_KIT_PROFILE_H

#include "../worker/job.h"

typedef struct kit_profile {
  kit_kernel *kernels; /* only their ops and dtypes are set; for free() */
  int count;
} kit_profile;

/* `name` is cpu, gpu, xpu, custom or a file. A file's lines are an op and its dtypes, or have the
 * four columns of profiles.tsv; where those name several backends, `backend` picks among them. With
 * `backend` NULL the file is only checked. */
bool kit_profile_read(kit_profile *profile, const char *name, const char *backend, problem *why);

#endif
