/* tenon-trial: loads one plugin with the core's own loader, opens no device, and reports back. */
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "dispatch/services.h"
#include "loader/load.h"
#include "loader/trial_protocol.h"

static int report_file(struct dl_phdr_info *file, size_t size, void *answer) {
  (void)size;
  const size_t used = strlen(answer);
  if (file->dlpi_name[0] == '/') {
    snprintf((char *)answer + used, TN_TRIAL_ANSWER_BYTES - used, "%s\n", file->dlpi_name);
  }
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 2 || fcntl(TN_TRIAL_ANSWER_FD, F_SETFD, FD_CLOEXEC) != 0) {
    fputs("tenon-trial is run by libtenon. To check a plugin, use `tenon doctor`.\n", stderr);
    return 2;
  }
  /* Leave nothing behind: no core file, no hung orphan, no hold on the host's pipes. */
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int fd = TN_TRIAL_ANSWER_FD + 1; fd < 256; fd++) {
    close(fd);
  }

  tenon_runtime *runtime;
  if (tn_runtime_new(NULL, &tn_host, &runtime) != TENON_OK) {
    return 1;
  }
  tn_plugin *plugin = tn_finding_add(runtime, argv[1], "trial");
  if (!plugin || tn_plugin_load(plugin) != TENON_OK) {
    _exit(1);
  }
  tenon_runtime_release(runtime);
  static char answer[TN_TRIAL_ANSWER_BYTES];
  dl_iterate_phdr(report_file, answer);
  _exit(write(TN_TRIAL_ANSWER_FD, answer, sizeof answer) != (ssize_t)sizeof answer);
}
