#!/bin/sh
# Usage: oclgrind.sh BUILD
#
# Runs the kernels on the Oclgrind simulator. It reports on standard error and leaves the exit code
# alone, so any line but the tests' own, which begin with a bracket, is a finding.
set -eu

tests=$1/tests
log=$tests/oclgrind.log
OCL_ICD_VENDORS=$(dirname "$(command -v oclgrind)")/../lib/oclgrind/liboclgrind-rt-icd.so
export OCL_ICD_VENDORS OCLGRIND_CHECK_API=1 OCLGRIND_MAX_ERRORS=5
export OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_UNINITIALIZED=1
# With no pool and no reuse, each allocation is a fresh buffer of exactly its size.
export TENON_POOL_LIMIT=0 SHIM_KEEPS_BUFFERS=1 TENON_OPENCL_LIBRARY="$tests/plugins/opencl/shim.so"
export TENON_BACKEND=opencl TENON_FALLBACK=error TENON_OPENCL_GROUP=8

is_clean() {
  env "$@" >"$log" 2>&1 && ! grep -q '^[^[]' "$log"
}

expect_clean() {
  echo "oclgrind: $*"
  is_clean "$@" || { cat "$log"; exit 1; }
  tail -n 1 "$log"
}

digest=$tests/digest
long=$tests/oclgrind-cases.txt
sed '/^# Too slow/q' tests/opencl/long-cases.txt >"$long"

# Shows that a fault would be seen: without its barriers, a scan races and reads too early.
if echo 'cummax shape=3,83 axis=1' | is_clean OCLGRIND_MAX_ERRORS=1000 TENON_OPENCL_OPTIONS=-Dbarrier=mem_fence \
  TENON_OPENCL_STYLE=gpu "$digest" 0 /dev/stdin float32 ||
  ! grep -q 'data race' "$log" || ! grep -qi 'uninitialized' "$log"; then
  cat "$log"
  echo "oclgrind: the planted fault was not found" >&2
  exit 1
fi

expect_clean TENON_OPENCL_STYLE=gpu "$digest" 23 "$long" float32
expect_clean TENON_OPENCL_STYLE=gpu "$tests/ops" --filter '@(examples|field_reports)/*'
# Oclgrind 21.10 crashes when it tracks uninitialised values through vector shuffles, and misreads
# the constant masks that its optimiser makes. Forced inlining leaves it calls that it lacks.
expect_clean OCLGRIND_UNINITIALIZED=0 TENON_OPENCL_STYLE=cpu \
  TENON_OPENCL_OPTIONS='-cl-opt-disable -Dalways_inline=' \
  SHIM_HAS_NO_CACHE=1 "$digest" 23 "$long" uint8,float32
