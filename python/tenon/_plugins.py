"""Where the native files are: this package's own, and plugins that other packages announce."""

from __future__ import annotations

import os
import sys
from types import ModuleType

ENTRY_POINT_GROUP = "tenon.plugins"

# An installed tree, with bin/, lib/ and include/.
NATIVE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_native")


def left_out_notice(plugin: str) -> str:
    """A line on why the build left the plugin out, if it did: pip hides what a build prints."""
    try:
        with open(os.path.join(NATIVE, f"without-{plugin}.txt"), encoding="utf-8") as file:
            return "\n" + file.read().strip()
    except OSError:
        return ""


def _paths_of(target: object) -> list[bytes]:
    if callable(target):
        target = target()
    if isinstance(target, ModuleType):
        target = list(getattr(target, "__path__", [os.path.dirname(target.__file__ or "")]))
    paths = target if isinstance(target, (list, tuple)) else [target]
    encoded = [os.fsencode(path) for path in paths]
    for path in encoded:
        if not os.path.isabs(path) or not os.path.exists(path):
            raise ValueError(f"{os.fsdecode(path)!r} is not the absolute path of a file or folder")
    return encoded


def announced_paths() -> list[bytes]:
    """The files and folders behind the entry points, in the order of their names."""
    from importlib import metadata

    from ._errors import warn

    if sys.version_info >= (3, 10):
        entries = list(metadata.entry_points(group=ENTRY_POINT_GROUP))
    else:
        entries = list(metadata.entry_points().get(ENTRY_POINT_GROUP, ()))
    paths = []
    for entry in sorted(entries, key=lambda entry: (entry.name, entry.value)):
        try:
            paths += _paths_of(entry.load())
        except Exception as error:  # One vendor's fault must not hide the other plugins.
            warn(
                f"skipped the {ENTRY_POINT_GROUP} entry point {entry.name} = {entry.value}: "
                f"{type(error).__name__}: {error}"
            )
    return paths
