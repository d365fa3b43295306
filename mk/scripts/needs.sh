#!/bin/sh
# Usage: needs.sh check|install PACKAGE:PROBE...
#
# Finds the Debian packages whose probe fails. `check` names them and fails; `install` says so and
# installs them. A probe is command=NAME, header=FILE, file=GLOB, library=FILE, python=MODULE or
# package (asks dpkg), so that other systems pass with packages of other names.
set -eu

# CC may hold flags, and a file probe is a glob.
# shellcheck disable=SC2086
present() {
  wanted=${2#*=}
  case $2 in
    command=*) command -v "$wanted" ;;
    header=*) echo "#include <$wanted>" | ${CC:-cc} -E -x c - ;;
    file=*) ls -d $wanted ;;
    library=*) PATH=$PATH:/sbin ldconfig -p | grep -F "$wanted" ;;
    python=*) "${PYTHON:-python3}" -c "import $wanted" ;;
    package) dpkg-query -W -f '${Status}' "$1" | grep 'ok installed' ;;
    *) return 1 ;;
  esac >/dev/null 2>&1
}

action=$1
shift
missing=
for need in "$@"; do
  package=${need%%:*}
  present "$package" "${need#*:}" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$action" = check ] || ! command -v apt-get >/dev/null; then
  echo "Missing packages (Debian's names):$missing" >&2
  echo "Install them, or on Debian or Ubuntu run 'make demo', which does." >&2
  exit 1
fi

as_root=
if [ "$(id -u)" != 0 ]; then
  if ! command -v sudo >/dev/null; then
    echo "Missing packages, and no sudo. As root, run: apt-get install$missing" >&2
    exit 1
  fi
  as_root=sudo
fi
echo "Installing with apt-get:$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
