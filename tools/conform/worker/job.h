/* The work that touches a plugin. The parent sends each job to a child process; with --in-process
 * it calls kit_do_job itself. */
#ifndef TENON_KIT_JOB_H
#define TENON_KIT_JOB_H

#include <limits.h>

#include "../cases/case.h"
#include "../cases/verdict.h"

enum { KIT_LEAK_RESTART, KIT_LEAK_DRIVER, KIT_LEAK_KERNELS, KIT_LEAK_PLACES };

typedef struct kit_target {
  char path[PATH_MAX];      /* of the plugin; for a backend's name, known once it is located */
  char name[KIT_NAME_SIZE]; /* of the backend, if the user gave that and not a file */
  int32_t device;
  bool one_device; /* the user chose it, so the others are left alone */
  bool thorough, quick;
  int64_t leaks[KIT_LEAK_PLACES]; /* the bytes that each repeat may lose */
  char lose[256];                 /* NAME=VALUE, a setting under which the device gets lost */
} kit_target;

typedef enum kit_job_type {
  KIT_JOB_LOCATE,   /* finds the plugin through the core, and starts no driver */
  KIT_JOB_CONTRACT, /* runs one contract check */
  KIT_JOB_SURVEY,   /* also opens the devices, and lists the kernels */
  KIT_JOB_CASE,
  KIT_JOB_SHUTDOWN /* lets go of the runtime */
} kit_job_type;

typedef struct kit_job {
  kit_job_type type;
  kit_target target;
  int64_t check;
  double timeout;
  char backend[KIT_NAME_SIZE]; /* that the case runs on */
  kit_case test;
} kit_job;

typedef struct kit_backend {
  char name[KIT_NAME_SIZE];
  int32_t device_count;
  tenon_device_info device;
} kit_backend;

typedef struct kit_kernel {
  char op[2 * KIT_NAME_SIZE];
  tenon_dtype dtype;
  int32_t backend;
  bool withdrawn;
  bool derived;   /* the core makes it of other kernels */
  bool has_own;   /* the device has a kernel, even if TENON_DERIVE prefers the derivation */
  bool on_cpu;    /* it is for another backend, and cpu has the same kernel */
  bool plugin_op; /* a plugin defined the op, so a reference of the same name does not apply */
} kit_kernel;

#define KIT_MAX_BACKENDS 16
#define KIT_MAX_KERNELS 8192
#define KIT_MAX_PRIMITIVES 512

typedef struct kit_survey {
  char path[PATH_MAX];
  char name[KIT_NAME_SIZE], vendor[256], version[128];
  char notes[2048]; /* the core's, on registrations that it skipped */
  int32_t abi_major, abi_minor;
  int32_t backend_count, kernel_count, primitive_count;
  kit_backend backends[KIT_MAX_BACKENDS];
  kit_kernel kernels[KIT_MAX_KERNELS];
  kit_kernel primitives[KIT_MAX_PRIMITIVES]; /* what that profile requires */
} kit_survey;

/* Only KIT_JOB_LOCATE and KIT_JOB_SURVEY write the survey. */
void kit_do_job(const kit_job *job, kit_verdict *verdict, kit_survey *survey);

static inline bool kit_job_surveys(const kit_job *job) {
  return job->type == KIT_JOB_LOCATE || job->type == KIT_JOB_SURVEY;
}

/* The child reads jobs from this socket. It answers each with any number of ticks, then
 * KIT_SAYS_DONE, the verdict and, if the job has one, the survey. */
#define KIT_WORKER_FLAG "--internal-worker"
#define KIT_WORKER_SOCKET 3
enum { KIT_SAYS_TICK = 0x6b697401, KIT_SAYS_SLOW, KIT_SAYS_DONE };

bool kit_send(int socket, const void *data, size_t bytes);
/* The child's main function. */
int kit_serve(void);

#endif
