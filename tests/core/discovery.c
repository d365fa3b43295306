/* Finding and loading plugins, broken ones among them. */
#include "harness.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

SUITE(discovery);

static void expect_flatten_on(const char *backend) {
  tenon_tensor **out = fresh();
  tenon_options options = {sizeof options, TENON_CALL_NO_FALLBACK, device(backend)};
  OK(tenon_flatten(runtime, counting("cpu", SHAPE(2, 2)), 0, -1, out, &options));
  HOLDS(*out, float, 1, 2, 3, 4);
}

static void write_file(const char *path, const void *data, size_t bytes) {
  FILE *file = fopen(path, "wb");
  cr_assert(file && fwrite(data, 1, bytes, file) == bytes && fclose(file) == 0);
}

static void copy_file(const char *to, const char *from, size_t most) {
  static char data[1 << 21];
  FILE *file = fopen(from, "rb");
  cr_assert_not_null(file);
  const size_t bytes = fread(data, 1, most < sizeof data ? most : sizeof data, file);
  fclose(file);
  write_file(to, data, bytes);
}

static const char *plugin_file(const char *name) {
  return text("%s/libtenon_%s.so", plugin_folder(name), name);
}

Test(discovery, a_broken_plugin_costs_only_itself_and_keeps_its_reason) {
  static const char *const cases[][2] = {{"crash", "crashed"},
                                         {"crash_in_load", "crashed"},
                                         {"wild_name", "crashed"},
                                         {"exit", "exited"},
                                         {"missing_symbol", "undefined symbol: odd_sdk_version"},
                                         {"missing_library", "libodd_sdk1.so"},
                                         {"refuses", "the licence has run out"},
                                         {"other_major", "ABI 2."},
                                         {"null_descriptor", "returned NULL"},
                                         {"bad_name", "<b>:0"},
                                         {"lacks_slot", "copy_out"},
                                         {"twice", "flatten twice for float32"}};
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    START("TENON_PLUGIN_PATH", text("%s:%s", plugin_folder(cases[i][0]), plugin_folder("long")),
          "TENON_PLUGIN_TIMEOUT", "60");
    const tenon_finding *finding = finding_of(text("libtenon_%s.so", cases[i][0]));
    cr_assert_eq(finding->outcome, TENON_FOUND_FAILED, "%s", cases[i][0]);
    CONTAINS(finding->reason, cases[i][1]);
    cr_assert_str_not_empty(finding->advice);
    tenon_device *unused;
    FAILS(tenon_device_get(runtime, cases[i][0], &unused), TENON_NOT_FOUND, cases[i][1]);
    expect_flatten_on(NULL);
    expect_flatten_on("long");
  }
}

Test(discovery, files_that_are_no_plugins_are_reported) {
  const char *folder = scratch_folder();
  write_file(text("%s/libtenon_text.so", folder), "not a library", 13);
  copy_file(text("%s/libtenon_cut.so", folder), plugin_file("long"), 2000);
  copy_file(text("%s/libtenon_sdk.so", folder), build_path("tests/odd/libodd_sdk1.so"), SIZE_MAX);
  cr_assert_eq(mkfifo(text("%s/libtenon_pipe.so", folder), 0600), 0);
  cr_assert_eq(symlink("nowhere", text("%s/libtenon_link.so", folder)), 0);
  START("TENON_PLUGIN_PATH", text("%s:%s/absent", folder, folder));
  cr_assert_eq(finding_of("_text.so")->outcome, TENON_FOUND_FAILED);
  cr_assert_eq(finding_of("_cut.so")->outcome, TENON_FOUND_FAILED);
  CONTAINS(finding_of("_sdk.so")->reason, "does not export tenon_plugin_entry");
  CONTAINS(finding_of("_pipe.so")->reason, "not a regular file");
  CONTAINS(finding_of("_link.so")->reason, "No such file");
  CONTAINS(finding_of("/absent")->reason, "No such file");
  expect_flatten_on("cpu");
}

static long loads_so_far(void) {
  struct stat file;
  return stat(text("%s/count", scratch_folder()), &file) == 0 ? (long)file.st_size : 0;
}

static void count_loads(void) {
  setenv("ODD_COUNT_FILE", text("%s/count", scratch_folder()), 1);
  setenv("XDG_CACHE_HOME", scratch_folder(), 1);
}

Test(discovery, a_hang_costs_one_time_limit_and_is_then_remembered) {
  count_loads();
  START("TENON_PLUGIN_PATH", plugin_folder("hang"), "TENON_PLUGIN_TIMEOUT", "2");
  CONTAINS(finding_of("_hang.so")->reason, "after 2 s in its trial");
  expect_flatten_on(NULL);
  START("TENON_PLUGIN_PATH", plugin_folder("hang"), "TENON_PLUGIN_TIMEOUT", "2");
  CONTAINS(finding_of("_hang.so")->reason, "a recent trial");
  START("TENON_PLUGIN_PATH", plugin_folder("hang"), "TENON_PLUGIN_TIMEOUT", "2", "TENON_BACKEND",
        "HANG");
  CONTAINS(finding_of("_hang.so")->reason, "its trial");
}

Test(discovery, a_passed_trial_is_repeated_only_when_something_changes) {
  count_loads();
  const char *copy = text("%s/libtenon_counted.so", scratch_folder());
  copy_file(copy, plugin_file("counted"), SIZE_MAX);
  START("TENON_PLUGIN_PATH", copy);
  cr_assert_eq(loads_so_far(), 2, "once in the trial and once here");
  START("TENON_PLUGIN_PATH", copy);
  cr_assert_eq(loads_so_far(), 2);
  cr_assert_eq(utimensat(AT_FDCWD, copy, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
  START("TENON_PLUGIN_PATH", copy);
  cr_assert_eq(loads_so_far(), 3);
  setenv("SOME_SDK_SETTING", "1", 1);
  START("TENON_PLUGIN_PATH", copy);
  cr_assert_eq(loads_so_far(), 4);
  START("TENON_PLUGIN_PATH", copy, "TENON_PLUGIN_TIMEOUT", "0");
  cr_assert_eq(loads_so_far(), 4);
  START("TENON_PLUGIN_PATH", copy, "XDG_CACHE_HOME", "/dev/null/unwritable");
  expect_flatten_on("counted");
}

static void *start_with_a_crash(void *config) {
  tenon_runtime *own = NULL;
  tenon_device *found = NULL;
  if (tenon_runtime_create(config, &own) == TENON_OK) {
    tenon_device_get(own, "withdraws", &found);
  }
  tenon_runtime_release(own);
  return found ? config : NULL;
}

Test(discovery, trials_work_from_many_threads_of_a_host_that_ignores_its_children) {
  signal(SIGCHLD, SIG_IGN);
  tenon_config *config;
  OK(tenon_config_create(&config));
  OK(tenon_config_add_search_path(config, plugin_folder("crash")));
  OK(tenon_config_add_search_path(config, plugin_folder("withdraws")));
  OK(tenon_config_set(config, "TENON_PLUGIN_TIMEOUT", "60"));
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) {
    cr_assert_eq(pthread_create(&threads[i], NULL, start_with_a_crash, config), 0);
  }
  for (int i = 0; i < 4; i++) {
    void *worked;
    pthread_join(threads[i], &worked);
    cr_assert_not_null(worked);
  }
  tenon_config_destroy(config);
}

Test(discovery, shorter_and_longer_structs_load_and_run) {
  START("TENON_PLUGIN_PATH", text("%s:%s", plugin_folder("short"), plugin_file("long")));
  expect_flatten_on("short");
  expect_flatten_on("long");
  cr_assert_eq(finding_of("_long.so")->abi_minor, TENON_ABI_MINOR + 7);
}

Test(discovery, unknown_ops_and_dtypes_are_skipped_and_reported) {
  START("TENON_PLUGIN_PATH", plugin_folder("newer"));
  CONTAINS(finding_of("_newer.so")->notes, "teleport");
  CONTAINS(finding_of("_newer.so")->notes, "float4_e2m1fn");
  cr_assert_not_null(tenon_backend_kernel(tenon_op_at(runtime, 0), "newer", TENON_INT8));
}

Test(discovery, a_backend_with_no_device_says_why_when_it_is_selected) {
  START("TENON_PLUGIN_PATH", plugin_folder("no_device"), "TENON_BACKEND", "No_Device");
  FAILS(tenon_full(runtime, SHAPE(1), tenon_scalar_int(1), TENON_INT8, fresh(), NULL),
        TENON_UNAVAILABLE, "no card is plugged in");
  CONTAINS(tenon_last_error(), "other backends: cpu");
}

Test(discovery, a_wrong_selection_is_an_error_that_lists_the_backends) {
  START("TENON_BACKEND", "xpu_stubb");
  tenon_device *found;
  FAILS(tenon_device_get(runtime, NULL, &found), TENON_NOT_FOUND, "did you mean xpu_stub?");
  FAILS(tenon_device_get(runtime, "xpu_stub:2", &found), TENON_NOT_FOUND, "from 0 to 1");
  FAILS(tenon_device_get(runtime, "cpu:x", &found), TENON_INVALID_ARGUMENT, "NAME:INDEX");
  OK(tenon_runtime_set(runtime, "TENON_BACKEND", " XPU_Stub:1 "));
  cr_assert_str_eq(tenon_device_name(device(NULL)), "xpu_stub:1");
}

Test(discovery, two_versions_of_one_library_stay_apart) {
  START("TENON_PLUGIN_PATH", text("%s:%s", plugin_folder("sdk1"), plugin_folder("sdk2")));
  cr_assert_str_eq(finding_of("_sdk1.so")->version, "version 1");
  cr_assert_str_eq(finding_of("_sdk2.so")->version, "version 2");
}

Test(discovery, the_floating_point_mode_survives_a_fast_math_plugin) {
  START("TENON_PLUGIN_PATH", plugin_folder("fast_math"));
  cr_assert_eq(finding_of("_fast_math.so")->outcome, TENON_FOUND_LOADED);
  volatile float smallest_normal = 0x1p-126F;
  volatile float half = smallest_normal / 2;
  cr_assert(half * 2 == smallest_normal);
}

Test(discovery, the_first_plugin_of_a_name_wins_and_a_file_loads_once) {
  const char *link = text("%s/again.so", scratch_folder());
  cr_assert_eq(symlink(plugin_file("impostor"), link), 0);
  START("TENON_PLUGIN_PATH", text("%s:%s", plugin_folder("impostor"), link));
  cr_assert_str_eq(tenon_device_backend(device("xpu_stub"))->vendor, "Odd");
  cr_assert_eq(finding_of("/again.so")->outcome, TENON_FOUND_REPEATED);
  cr_assert_eq(finding_of("_xpu_stub.so")->outcome, TENON_FOUND_SHADOWED);
  CONTAINS(finding_of("_xpu_stub.so")->reason, "libtenon_impostor.so");
}

Test(discovery, an_empty_entry_never_means_the_working_directory) {
  cr_assert_eq(chdir(plugin_folder("long")), 0);
  START("TENON_PLUGIN_PATH", "::");
  cr_assert_str_eq(tenon_finding_at(runtime, 0)->source, "installed");
}

Test(discovery, a_file_that_the_host_names_must_load) {
  tenon_config *config;
  OK(tenon_config_create(&config));
  OK(tenon_config_add_plugin(config, plugin_file("refuses")));
  FAILS(tenon_runtime_create(config, &runtime), TENON_UNAVAILABLE, "the licence has run out");
  tenon_config_destroy(config);
}

Test(discovery, bad_settings_are_refused_by_name_and_value) {
  FAILS(TRY_START("TENON_FALLBACK", "loud"), TENON_INVALID_ARGUMENT, "TENON_FALLBACK is 'loud'");
  FAILS(TRY_START("TENON_PLUGIN_TIMEOUT", "nan"), TENON_INVALID_ARGUMENT, "TIMEOUT is 'nan'");
  FAILS(TRY_START("TENON_POOL_LIMIT", "-1"), TENON_INVALID_ARGUMENT, "LIMIT is '-1'");
  FAILS(TRY_START("TENON_DENY_KERNELS", "full,stak"), TENON_INVALID_ARGUMENT, "mean stack?");
  FAILS(TRY_START("TENON_TRACE", "/dev/null/t"), TENON_INVALID_ARGUMENT, "TRACE is '/dev/null/t'");
  static char path[2 * 1025 + 1];
  for (size_t i = 0; i + 1 < sizeof path; i++) {
    path[i] = "?:"[i % 2];
  }
  FAILS(TRY_START("TENON_PLUGIN_PATH", path), TENON_INVALID_ARGUMENT, "more than 1024 entries");
}

Test(discovery, a_plugin_cannot_send_control_codes_to_the_terminal) {
  const char *path = text("%s/stderr", scratch_folder());
  setenv("TENON_PLUGIN_PATH", plugin_folder("noisy"), 1);
  cr_assert(freopen(path, "w+", stderr) && freopen("/dev/null", "w", stdout));
  OK(tenon_runtime_create(NULL, &runtime));
  char line[100] = "";
  rewind(stderr);
  cr_assert_not_null(fgets(line, sizeof line, stderr));
  cr_assert_str_eq(line, "tenon: warning: noisy: ?[2J ?? ? ??? ??? \xc3\xa9\n");
}
