/* Single files. tests/cli covers folders and .npy, through the command. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/output.h"

static char folder[] = "/tmp/tenon-output-XXXXXX";
static output_file file;
static problem why;

static void start(const char *path, const char *text) {
  cr_assert(output_file_open(&file, path, &why), "%s", why.text);
  fputs(text, file.stream);
  fflush(file.stream);
}

static void assert_report_is(const char *expected) {
  char text[32] = "";
  FILE *report = fopen("report", "r");
  cr_assert_not_null(fgets(text, sizeof text, report));
  fclose(report);
  cr_assert_str_eq(text, expected);
}

static void write_earlier_report(void) {
  cr_assert(mkdtemp(folder) && chdir(folder) == 0);
  start("report", "earlier");
  cr_assert(output_file_commit(&file, &why), "%s", why.text);
}

static void demand_no_litter(void) {
  unlink("report");
  cr_assert_eq(rmdir(folder), 0);
}

TestSuite(output_file, .init = write_earlier_report, .fini = demand_no_litter);

Test(output_file, nothing_changes_before_the_commit_or_after_a_discard) {
  start("report", "later");
  assert_report_is("earlier");
  output_file_discard(&file);
  assert_report_is("earlier");
}

Test(output_file, a_link_is_followed_and_permissions_are_kept) {
  struct stat status;
  cr_assert(symlink("report", "link") == 0 && chmod("report", 0600) == 0);
  start("link", "later");
  cr_assert(output_file_commit(&file, &why));
  assert_report_is("later");
  cr_assert(stat("report", &status) == 0 && (status.st_mode & 0777) == 0600);
  unlink("link");
}

Test(output_file, running_out_of_room_keeps_the_earlier_file) {
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){3, usual.rlim_max});
  start("report", "later");
  bool committed = output_file_commit(&file, &why);
  setrlimit(RLIMIT_FSIZE, &usual);
  cr_assert_not(committed);
  cr_assert_str_eq(why.text, "cannot write report: File too large");
  assert_report_is("earlier");
}

Test(output_file, a_device_is_written_and_never_replaced) {
  start("/dev/full", "text");
  cr_assert_not(output_file_commit(&file, &why));
  cr_assert_str_eq(why.text, "cannot write /dev/full: No space left on device");
}

Test(output_file, a_bad_path_is_found_at_the_start) {
  static const char *const paths[] = {"", ".", "absent/report", "report/below", "absent/"};
  for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
    cr_assert_not(output_file_open(&file, paths[i], &why), "%s", paths[i]);
  }
}
