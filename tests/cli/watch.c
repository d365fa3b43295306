/* Preloaded into the command: logs its syncs and exchanges, and is slow after each exchange. */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int descriptor) {
  fputs("fsync\n", stderr);
  return (int)syscall(SYS_fsync, descriptor);
}

int syncfs(int descriptor) {
  (void)descriptor;
  fputs("syncfs\n", stderr);
  return 0;
}

int renameat2(int from, const char *old, int to, const char *name, unsigned flags) {
  const long outcome = syscall(SYS_renameat2, from, old, to, name, flags);
  fputs("rename\n", stderr);
  usleep(300000);
  return (int)outcome;
}
