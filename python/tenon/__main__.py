"""The `tenon` command: the native program, told of the plugins that packages announce."""

from __future__ import annotations

import os
import signal
import sys

from ._errors import warn
from ._plugins import NATIVE, announced_paths, left_out_notice


def main() -> None:
    paths = [os.environb.get(b"TENON_PLUGIN_PATH", b"")]
    for path in announced_paths():
        if b":" in path:
            warn(f"skipped {os.fsdecode(path)!r}: TENON_PLUGIN_PATH cannot hold a colon")
        else:
            paths.append(path)
    if len(paths) > 1:
        os.environb[b"TENON_PLUGIN_PATH"] = b":".join(filter(None, paths))
    if "doctor" in sys.argv[1:]:
        for part in ("opencl", "foreign", "pthreadpool"):
            if notice := left_out_notice(part).strip():
                print(notice, file=sys.stderr, flush=True)
    # Python ignores these two, and a program inherits that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = os.path.join(NATIVE, "bin", "tenon")
    try:
        os.execv(program, ["tenon", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"tenon: cannot run {program}: {error.strerror}")


if __name__ == "__main__":
    main()
