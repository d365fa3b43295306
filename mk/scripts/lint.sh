#!/bin/sh
# Usage: lint.sh BUILD VENV ROOM...
#
# Runs every linter over the files that git does not ignore, and fails at the end if any did. The
# frozen copies of released headers are left as they were released.
set -u
build=$1
venv=$2
shift 2
failed=

files() {
  git ls-files --cached --others --exclude-standard -- "$@" ':!tests/compat/frozen'
}

run() {
  name=$1
  shift
  echo "lint: $name"
  "$@" || failed="$failed $name"
}

on_files() {
  patterns=$1
  shift
  set -f
  # shellcheck disable=SC2086
  files $patterns | xargs "$@"
  status=$?
  set +f
  return $status
}

tidy() {
  ${MAKE:-make} SAMPLE= --dry-run --always-make V=1 BUILD="$build" all check check-deep check-peers \
    2>/dev/null > "$build/commands.txt"
  on_files '*.c *.cpp' "$venv/bin/python" mk/scripts/tidy.py "$build/commands.txt"
}

run rooms mk/scripts/rooms.sh "$build/obj/core" "$@"
run clang-format on_files '*.c *.h *.cpp *.cl' clang-format --dry-run -Werror
run shellcheck on_files '*.sh .ci/run' shellcheck
run ruff-check "$venv/bin/ruff" check --no-cache --quiet
run ruff-format "$venv/bin/ruff" format --no-cache --quiet --check
run mypy on_files '*.py *.pyi :!tests' "$venv/bin/mypy" --strict --cache-dir "$build/mypy"
run clang-tidy tidy

if [ -n "$failed" ]; then
  echo "lint: failed:$failed" >&2
  exit 1
fi
