"""What `tenon conform` runs, and how it judges."""

import hashlib
import os
import pty
import shutil
import subprocess

import numpy as np
import pytest
from kit import TENON, conform, kinds, planted, replay, run, statuses

WHOLE = ["--op", "flatten_grad"]
KERNELS = [*WHOLE, "--quick"]


def test_the_template_passes_its_profile(tmp_path):
    report = conform(tmp_path, "CUSTOM_device", "--require", "custom")
    assert report["passed"] and not report["filtered"] and not report["warnings"]
    assert [kernel["status"] for kernel in report["kernels"]] == ["passed"] * 8


def test_the_selected_backend_is_the_default_and_settings_hide_no_kernel(tmp_path):
    env = {"TENON_BACKEND": "xpu_stub:1", "TENON_DENY_KERNELS": "full", "TENON_FALLBACK": "silent"}
    report = conform(tmp_path, "--op", "full,pad3d", "--dtype", "FLOAT32", "--quick", env=env)
    assert report["devices"][0]["name"].endswith("1")
    assert [kernel["status"] for kernel in report["kernels"]] == ["declined", "passed"]
    assert "circular" in report["kernels"][0]["detail"]


def test_a_file_beats_the_installed_plugin_of_its_name(tmp_path):
    path = shutil.copy(planted("impostor"), tmp_path / "mine.so")
    report = conform(tmp_path, "mine.so", *KERNELS)
    assert report["plugin"]["name"] == "custom_device"
    assert report["plugin"]["path"] == str(path)
    assert report["plugin"]["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert [kernel["dtype"] for kernel in report["kernels"]] == ["bool"]


@pytest.mark.parametrize("size", [0, 1, 55, 56, 63, 64, 120])
def test_a_file_that_is_no_plugin_fails_and_is_still_hashed(tmp_path, size):
    (tmp_path / "junk.so").write_bytes(b"x" * size)
    report = conform(tmp_path, "junk.so")
    assert kinds(report) == {"load"}
    assert report["plugin"]["sha256"] == hashlib.sha256(b"x" * size).hexdigest()


def test_an_unknown_backend_fails_and_lists_the_others(tmp_path):
    report = conform(tmp_path, "acme")
    assert not report["passed"] and "xpu_stub" in report["failures"][0]["message"]


def test_a_missing_device_fails(tmp_path):
    assert kinds(conform(tmp_path, "custom_device", "--device", 3)) == {"unavailable"}


@pytest.mark.parametrize(
    "arguments",
    [
        [planted("no-kernels"), "--quick"],
        [planted("only-own-op"), "--op", "echo"],
        [planted("plain"), "--op", "cummax"],
        ["custom_device", "--check", "events"],
    ],
)
def test_a_run_that_tests_nothing_fails(tmp_path, arguments):
    assert kinds(conform(tmp_path, *arguments)) == {"no-coverage"}


@pytest.mark.parametrize(
    ("quirk", "expected"),
    [
        ("own-op", {"flatten_grad/uint8": "passed", "echo/float32": "untested"}),
        ("float8", {"flatten/float8_e5m2": "passed"}),
        ("withdraws", {"flatten_grad/uint8": "passed", "flatten_grad/float64": "withdrawn"}),
        ("declines-some", {"flatten_grad/uint8": "declined"}),
        ("strided", {"flatten_grad/int16": "passed"}),
        ("strided-add", {"add/float32": "passed"}),
        ("dense-add", {"add/float32": "passed"}),
        ("guest", {"custom_device:flatten/int32": "passed"}),
        ("wrong-guest", {"custom_device:flatten/int32": "failed"}),
    ],
)
def test_each_kernel_gets_the_status_that_it_earned(tmp_path, quirk, expected):
    dtypes = "uint8,int16,int32,float32,float64,float8_e5m2"
    report = conform(tmp_path, planted(quirk), "--dtype", dtypes, "--quick")
    assert {kernel["name"]: kernel["status"] for kernel in report["kernels"]} == expected
    assert report["passed"] == (quirk != "wrong-guest")


def test_a_plugin_with_no_driver_skips_the_checks_of_one(tmp_path):
    found = statuses(conform(tmp_path, planted("guest"), "--quick"))
    assert (found["contract/load"], found["contract/copies"]) == ("passed", "skipped")


@pytest.mark.parametrize(
    ("quirk", "text"), [("chatty", "standard output"), ("misspelt-op", "flaten")]
)
def test_what_is_only_unwise_gets_a_warning(tmp_path, quirk, text):
    report = conform(tmp_path, planted(quirk), *KERNELS)
    assert report["passed"] and text in report["warnings"][0]


@pytest.mark.parametrize(("quirk", "kind"), [("chatty", "message"), ("misspelt-op", "warning")])
def test_strict_fails_on_warnings_and_on_what_is_printed(tmp_path, quirk, kind):
    report = conform(tmp_path, planted(quirk), *KERNELS, "--strict")
    assert report["failures"][0]["kind"] == kind
    assert kind in kinds(replay(tmp_path, report["failures"][0]["replay"]))
    assert conform(tmp_path, planted("plain"), *KERNELS, "--strict")["passed"]


def test_memory_that_is_wrongly_called_unified_gets_a_warning(tmp_path):
    report = conform(tmp_path, planted("not-unified"), "--check", "unified", "--strict")
    assert kinds(report) == {"warning"}
    assert "did not grow" in report["failures"][0]["message"]
    assert conform(tmp_path, planted("unified"), "--check", "unified", "--strict")["passed"]


def test_growth_that_stops_is_no_leak(tmp_path):
    assert conform(tmp_path, planted("warms-up"), "--check", "restart")["passed"]


@pytest.mark.parametrize(
    ("allowed", "passes"), [("kernels=64", True), ("kernels=32", False), ("restart=64", False)]
)
def test_an_allowed_leak_hides_no_larger_one_and_no_other(tmp_path, allowed, passes):
    case = ["--case", "flatten_grad float32 shape=3 soak=1"]
    report = conform(tmp_path, planted("kernel-leaks"), *case, "--allow-leak", allowed)
    assert report["passed"] == passes


@pytest.mark.parametrize("op", ["echo", "echo_rows", "echo_late"])
def test_a_plugins_own_op_is_checked_against_its_cpu_kernel(tmp_path, op):
    unlisted = conform(tmp_path, planted("own-op-on-cpu"), "--op", op)
    assert "--cases" in unlisted["warnings"][0]
    (tmp_path / "cases").write_text(f"{op} float32 shape=3,40 data=noise\n")
    options = ["--op", op, "--cases", "cases"]
    assert conform(tmp_path, planted("own-op-on-cpu"), *options)["passed"]
    failure = conform(tmp_path, planted("own-op-is-wrong"), *options)["failures"][0]
    assert failure["case"].startswith(f"{op} float32 shape=7 ")
    assert kinds(replay(tmp_path, failure["replay"])) == {"wrong-value"}
    (tmp_path / "cases").write_text(f"{op} float32 shape=3,40 data=noise cpu.ulps=1,,\n")
    assert conform(tmp_path, planted("own-op-is-wrong"), *options)["passed"]


@pytest.mark.parametrize(
    ("plugin", "setting", "text"),
    [
        ("xpu_stub", "XPU_STUB_FAULT=lose:3", None),
        ("xpu_stub", "XPU_STUB_FAULT=malloc:999", "no call gave"),
        (planted("plain"), "PLANTED_LOSS=1", None),
        (planted("works-on-when-lost"), "PLANTED_LOSS=1", "wrote host memory"),
    ],
)
def test_a_lost_device_must_say_so_and_stop(tmp_path, plugin, setting, text):
    report = conform(tmp_path, plugin, "--check", "lost", "--lose", setting)
    assert kinds(report) == ({"lost"} if text else set())
    assert not text or text in report["failures"][0]["message"]


@pytest.mark.parametrize(
    ("derive", "derived"),
    [("missing", {"stack"}), ("always", {"stack", "flatten_grad"}), ("never", set())],
)
def test_a_derived_op_is_checked_and_marked(tmp_path, derive, derived):
    options = ["--op", "stack,flatten_grad", "--quick"]
    report = conform(tmp_path, planted("primitive"), *options, env={"TENON_DERIVE": derive})
    assert report["passed"], report["text"]
    assert {kernel["op"] for kernel in report["kernels"] if kernel.get("derived")} == derived
    assert ("ok~" in report["text"]) == bool(derived)


def test_a_derived_op_fails_with_its_primitive_and_meets_no_profile(tmp_path):
    options = ["--op", "stack", "--dtype", "float32", "--require", "xpu"]
    env = {"TENON_DERIVE": "missing"}
    report = conform(tmp_path, planted("wrong-primitive"), *options, env=env)
    assert kinds(report) == {"unwritten", "missing"}
    assert kinds(replay(tmp_path, report["failures"][0]["replay"])) == {"unwritten"}


def test_the_profile_of_the_primitives_follows_the_schemas(tmp_path):
    options = ["--require", "primitives", "--op", "add,cast,stack", "--quick"]
    report = conform(tmp_path, planted("dense-add"), *options)
    missing = ["add/int32"]
    missing += [f"cast/{dtype}" for dtype in ("bool", "uint8", "int32", "int64", "float32")]
    assert {failure["name"] for failure in report["failures"]} == {f"{m}/missing" for m in missing}


def test_the_run_goes_on_after_a_hang(tmp_path):
    report = conform(tmp_path, planted("kernel-hangs"), *WHOLE, "--timeout", 2)
    assert [failure["name"] for failure in report["failures"]] == ["flatten_grad/float32/widths/22"]
    assert report["cases"]["passed"] > 140 and report["cases"]["skipped"] == 0


def test_a_crash_is_shrunk_and_shows_what_the_plugin_printed(tmp_path):
    report = conform(tmp_path, planted("kernel-crashes"), *WHOLE)
    assert report["failures"][0]["output"] == "about to crash\n"
    assert len(report["failures"]) > 1 and report["cases"]["passed"] > 0


def test_a_failure_is_shrunk_and_saved(tmp_path):
    report = conform(
        tmp_path, planted("earlier-index-on-tie"), "--quick", "--op", "cummax", "--save", "a/b"
    )
    failure = report["failures"][0]
    assert failure["case"].startswith("cummax float32 shape=2 ")
    folder = tmp_path / failure["inputs"]
    x = np.load(folder / "x.npy")
    assert folder.parent == tmp_path / "a/b" and x[0] == x[1]
    assert np.load(folder / "expected/indices.npy").tolist() == [0, 1]
    assert (folder / "case.txt").read_text().split("\n")[1:3] == ["axis=0", "dtype=int64"]


def test_a_folder_that_cannot_be_written_costs_only_the_inputs(tmp_path):
    (tmp_path / "file").touch()
    failure = conform(tmp_path, planted("unwritten-tail"), *KERNELS, "--save", "file")["failures"][
        0
    ]
    assert "not saved" in failure["note"] and "--case" in failure["replay"]


def test_a_replay_keeps_the_search_path_that_found_the_backend(tmp_path):
    shutil.copy(planted("unwritten-tail"), tmp_path / "libtenon_planted.so")
    report = conform(tmp_path, "planted", *KERNELS, env={"TENON_PLUGIN_PATH": str(tmp_path)})
    assert kinds(replay(tmp_path, report["failures"][0]["replay"])) == {"unwritten"}


def test_in_process_runs_the_plugin_in_the_command_itself(tmp_path):
    assert conform(tmp_path, planted("plain"), "--in-process", "--quick")["passed"]
    assert run(tmp_path, planted("kernel-crashes"), "--in-process", *WHOLE).returncode < 0


def test_a_seed_gives_the_same_cases_each_time(tmp_path):
    def declined(seed):
        report = conform(tmp_path, planted("declines-some"), *KERNELS, "--seed", seed)
        return report["cases"]["declined"]

    counts = [declined(seed) for seed in (0, 0, 1, 2, 3)]
    assert counts[0] == counts[1] and len(set(counts)) > 1


def test_a_profile_fails_each_missing_kernel(tmp_path):
    report = conform(tmp_path, planted("plain"), "--require", "XPU", "--dtype", "uint8", "--quick")
    missing = {"flatten", "stack", "stack_grad", "full", "full_sr", "full_with_tensor_sr"}
    assert {failure["name"].split("/")[0] for failure in report["failures"]} == missing
    assert kinds(report) == kinds(replay(tmp_path, report["failures"][0]["replay"])) == {"missing"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# ours\r\nflatten_grad uint8, FLOAT64\r\n",
        "backend\top\trule\tdtypes\nacme\tflatten_grad\texactly\tuint8,float64\n",
        "Backend\tOp\tRule\tDtypes\racme\tflatten_grad\texactly\tuint8,float64\r",
        '"Dtypes","Note","Op"\r\n,,\r\n"uint8, float64","says ""soon"", too","flatten_grad"\r\n',
        "op;backend;dtypes\nstack;other;int8\nflatten_grad;planted;uint8,float64\n",
        '"flatten_grad","uint8,\u00a0float64"\n',
        'sep=;\r\nnote;op;dtypes\r\n"two\r\nlines";flatten_grad;"uint8,\nfloat64"\r\n',
        "```text\nflatten_grad uint8,float64\n```\n",
        "other\tstack\tat-least\tint8\nplanted\tflatten_grad\tat-least\tuint8,float64\n",
    ],
)
def test_a_profile_file_counts_a_withdrawn_kernel_as_missing(tmp_path, text):
    (tmp_path / "needs").write_text(text)
    report = conform(
        tmp_path,
        planted("withdraws"),
        "--quick",
        "--require",
        "needs",
        "--op",
        "flatten_grad,stack",
    )
    assert [failure["name"] for failure in report["failures"]] == ["flatten_grad/float64/missing"]


def expect(folder, text, *arguments):
    (folder / "known").write_text(text)
    return conform(folder, *arguments, "--expect", "known")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# known\r\nflatten_grad/*/ranks   nine is too many\r\n",
        "# known\rflatten_grad/*/ranks\u00a0nine is too many\r",
        'Pattern,Reason\n,\n"flatten_grad/*/ranks","nine is too many"\n',
        'sep=,\npattern,reason\nflatten_grad/*/ranks,"nine is\ntoo many"\n',
        "\tflatten_grad/[f,u]*/ranks nine is too many\n",
        "reason;pattern\nnine is too many;flatten_grad/*/ranks\n",
    ],
)
def test_known_failures_are_reported_apart(tmp_path, text):
    report = expect(tmp_path, text, planted("wrong-at-rank-nine"), *KERNELS)
    assert report["passed"] and report["kernels"][0]["status"] == "expected"
    assert {failure["expected"] for failure in report["expected_failures"]} == {"nine is too many"}


@pytest.mark.parametrize("reason", ["reason", "see/add", "like add"])
def test_any_reason_may_follow_a_pattern(tmp_path, reason):
    report = expect(
        tmp_path, f"flatten_grad/*/ranks {reason}\n", planted("wrong-at-rank-nine"), *KERNELS
    )
    assert report["passed"] and report["expected_failures"][0]["expected"] == reason


@pytest.mark.parametrize(
    "text",
    ["too slow\tpad3d/*/large", '"too slow","contract/wear"', "slow;stack", "too slow */int8"],
)
def test_a_reason_before_its_pattern_is_refused(tmp_path, text):
    (tmp_path / "known").write_text(text)
    done = run(tmp_path, "--expect", "known")
    assert done.returncode == 2 and "line 1" in done.stderr and "pattern before" in done.stderr


def test_a_known_failure_hides_no_other(tmp_path):
    report = expect(tmp_path, "flatten_grad/*/ranks slow\n", planted("unwritten-tail"), *KERNELS)
    assert report["expected_failures"] and kinds(report) == {"unwritten"}


def test_an_unexpected_pass_or_a_stale_line_fails(tmp_path):
    text = "flatten_grad/uint8 fixed since\ncontract/copies so is this\nflaten misspelt\n"
    report = expect(tmp_path, text, "custom_device")
    assert [failure["kind"] for failure in report["failures"]] == ["unexpected-pass"] * 3


def test_a_filter_excuses_only_the_lines_that_it_cuts_into(tmp_path):
    text = "flatten_grad/*/ranks may fail for another dtype\nflatten_grad/uint8 fixed since\n"
    report = expect(tmp_path, text, planted("plain"), "--dtype", "uint8")
    assert [failure["name"] for failure in report["failures"]] == ["run/expect/2"]


def test_expecting_everything_to_fail_is_no_coverage(tmp_path):
    report = expect(tmp_path, "* broken\n", planted("kernel-gives-up"), *KERNELS)
    assert kinds(report) == {"no-coverage"}


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--bogus"], "--bogus"),
        (["--seed"], "needs a value"),
        (["--seed", "-1"], "--seed is '-1'"),
        (["--timeout", "nan"], "--timeout is 'nan'"),
        (["--op", "cumax"], "cumax"),
        (["--dtype", "float33"], "float33"),
        (["--check", "copys"], "copies"),
        (["--require", "tpu"], "cpu, gpu, xpu, custom, primitives or a file"),
        (["--require", "bad"], "line 2"),
        (["--expect", "bad"], "line 2"),
        (["--expect", "/dev/zero"], "at most"),
        (["--case", "full"], "an op and a dtype"),
        (["--case", "full int8 shape=1 colour=red"], "colour"),
        (["--case", "full int8 shape=1 colour=red"], "it has shape, paddings, tiles"),
        (["--case", "cummax int8 shape=1 x.colour=red"], "x.layout"),
        (
            ["--case", "cummax int8 shape=1 x.layout=red"],
            "x.layout is 'red', but must be one of dense,",
        ),
        (["--case", "full int8 shape=4294967296,4294967296"], "2^40"),
        (["--case", "cummax int8 shape=3 axis=2"], "do not fit"),
        (["--expect", "wide"], "UTF-16"),
        (["--expect", "headed"], "line 1: it is above the columns' titles"),
        (["--require", "headed"], "if the line is a heading"),
        (["--cases", "bad"], "line 2"),
        (["--allow-leak", "144"], "restart=N"),
        (["--lose", "now"], "NAME=VALUE"),
        (["--quick", "--thorough"], "exclude"),
        (["cpu", "opencl"], "one plugin"),
        (["cpu:x"], "'x'"),
    ],
)
def test_wrong_usage_gets_a_message_and_leaves_no_report(tmp_path, arguments, text):
    (tmp_path / "bad").write_text("\nflatten\n")
    (tmp_path / "headed").write_text("Our list,\npattern,reason\n")
    (tmp_path / "wide").write_text("flatten soon\n", encoding="utf-16")
    done = run(tmp_path, "--json", "report.json", *arguments)
    assert (done.returncode, done.stdout) == (2, "") and text in done.stderr
    assert sorted(os.listdir(tmp_path)) == ["bad", "headed", "wide"]


@pytest.mark.parametrize("arguments", [["absent.so"], ["./"], ["--html", "no/such/page.html"]])
def test_a_bad_path_fails_before_anything_runs(tmp_path, arguments):
    done = run(tmp_path, *arguments)
    assert (done.returncode, done.stdout) == (1, "") and arguments[-1] in done.stderr


def test_a_log_gets_progress_and_failures_as_they_happen(tmp_path):
    command = [TENON, "conform", planted("kernel-hangs"), *WHOLE, "--timeout", "1"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as kit:
        lines = []
        while kit.stderr and not any(line.startswith("failed") for line in lines):
            lines.append(kit.stderr.readline())
            assert lines[-1]
        assert kit.poll() is None
        kit.kill()
    assert "checking flatten_grad/float32/restart/0\n" in lines
    assert lines[-1].startswith("failed flatten_grad/float32/widths/22 (hang)")


def test_a_terminal_gets_one_line_of_progress():
    arguments = ["custom_device", "--dtype", "int8"]
    ours, theirs = pty.openpty()
    subprocess.run(
        [TENON, "conform", *arguments], stdout=subprocess.DEVNULL, stderr=theirs, check=True
    )
    assert b"\r\033[Kchecking " in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
