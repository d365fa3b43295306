#!/bin/sh
# Usage: emulated.sh BUILD AARCH64_BUILD
#
# Runs a sample of the kit's cases on CPUs that this machine is not, and demands this machine's bits.
set -eu
build=$1
log=$build/tests/emulated.log
expected=$("$build/tests/digest" 7 /dev/null 2>"$log") || { cat "$log"; exit 1; }

# Usage: check WHAT COMMAND...
check() {
  what=$1
  shift
  found=$("$@" 7 /dev/null 2>"$log") || { cat "$log"; exit 1; }
  grep -q 'running on baseline' "$log" || { echo "$what: not the baseline"; exit 1; }
  [ "$found" = "$expected" ] || { printf '%s differs:\n%s\n%s\n' "$what" "$found" "$expected"; exit 1; }
  echo "$what: same bits"
}

check aarch64 qemu-aarch64 -L /usr/aarch64-linux-gnu "$2/tests/digest"

if [ "$(uname -m)" != x86_64 ]; then
  echo "skipped 1 check: x86-64 without AVX, as this is not an x86-64 build"
  exit 0
fi
check 'x86-64 without AVX' qemu-x86_64 -cpu qemu64 "$build/tests/digest"
for plugin in "$build"/lib/tenon/plugins/libtenon_*.so; do
  name=${plugin##*/libtenon_}
  grep -q " loaded ${name%.so}$" "$log" || { echo "$plugin did not load without AVX"; exit 1; }
done
if TENON_CPU_ISA=avx2 qemu-x86_64 -cpu qemu64 "$build/tests/digest" 7 /dev/null >"$log" 2>&1; then
  echo "TENON_CPU_ISA=avx2 was accepted without AVX"
  exit 1
fi
grep -q 'this CPU lacks' "$log"
