#!/bin/sh
# Usage: run.sh BUILD TARGET [LIBFUZZER_OPTION...]
#
# Seeds a fresh corpus and runs one target on it. A finding is saved in BUILD/findings; to replay
# it, give its absolute path as the only option.
set -eu

root=$PWD
build=$(cd "$1" && pwd)
target=$2
shift 2
work=$build/work/$target
rm -rf "$work"
mkdir -p "$work/corpus" "$work/files" "$build/findings"
cd "$work/files"

count=0
seed() {
  count=$((count + 1))
  printf '%b' "$1" >"../corpus/$count"
}

seed_bytes() { seed "$(printf '\\0%03o' "$@")"; }

words() { printf '"%s"\n' "$@" >../dictionary; }

case $target in
  npy)
    for header in "'<f4', 'fortran_order': False, 'shape': (2, 3), }" \
      "'>c8', 'fortran_order': True, 'shape': (2L, 1, 2)}"; do
      text="{'descr': $header"
      size="\\0$(printf %o ${#text})\\0"
      seed "\\0223NUMPY\\01\\0$size${text}0123456789abcdef0123456789abcdef"
      seed "\\0223NUMPY\\03\\0$size\\0000\\0${text}0123456789abcdef0123456789abcdef"
    done
    words descr shape fortran_order True False V2 c16 '|b1' '|O' "u'" 9223372036854775807 '0,' '1,'
    ;;
  values)
    seed 'pad3d\nx=a.npy\npaddings=[1, 1, 0, 0, -2, 2]\nmode=Reflect\npad_value=-1.5e3'
    seed 'full\nshape=[]\nvalue=(1+2j)\ndtype=complex64'
    seed 'cummax\nx=\0303\0251\naxis=-1\ndtype=int32'
    words nan inf true e308 e-324 j 0x 9223372036854775807 9223372036854775808 bfloat16 stack
    ;;
  settings)
    mkdir empty plugins
    touch made-for-fuzzing
    cp "$build/lib/tenon/plugins/libtenon_custom_device.so" plugins
    ln -s libtenon_custom_device.so plugins/libtenon_link.so
    ln -s loop loop
    echo text >plugins/libtenon_text.so
    seed '/plugins::empty:/loop:plugins/libtenon_link.so\nXPU_stub:1\nfull, stack\nsilent\n4096'
    seed '/absent\ncustom_device\n\nerror\n\ncpu:0\nflatten,\nwarn'
    words /plugins /empty /loop libtenon_text.so cpu xpu_stub custom_device full :0 :4294967296
    ;;
  manifest)
    cp "$root"/examples/bindings/*.json ../corpus
    # Every short word that the parser compares with.
    sed -n 's/[^"]*\("[a-z_0-9 ]\{1,20\}"\)[^"]*/\1\n/gp' "$root"/plugins/foreign/*.c |
      grep -x '"[a-z_0-9 ]*"' | sort -u >../dictionary
    ;;
  call)
    # The first byte picks the op, and zeros after it ask for plain arguments.
    for op in $(seq 0 16); do
      seed_bytes "$op"
      seed_bytes "$op" 0 3 5 1 2 0 0 3 8 2 2 3 0
    done
    # Valid calls that chance rarely finds: pad3d and its gradient in each mode, and the update.
    for mode in 0 1 2 3; do
      seed_bytes 8 0 0 1 5 1 0 6 1 1 0 5 1 0 0 "$mode" 0 0 0 0 4
      seed_bytes 9 0 0 0 0 0 1 5 1 0 6 1 5 5 1 0 0 0 "$mode" 0 0 0 0 5
    done
    seed_bytes 16 0 2 2 3 2 0 0 2 0 1 0 1 0 2 0 1 3 2 2 2 2 0
    words '\x00\x00\x00' '\x00\x06\x00\x00\x00\x00\x00\x00' '\x00\x01\x05\x00'
    ;;
esac

# An allocation that is too large has to fail, as it does without the sanitizer.
export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
case ${1:-} in
  /*) exec "$build/tests/fuzz_$target" -malloc_limit_mb=2000000000 "$1" ;;
esac
# Only a call may ask for much memory. No parser may, whatever its input claims.
limit=64
[ "$target" != call ] || limit=2000000000
if ! "$build/tests/fuzz_$target" -seed=1 -timeout=60 -max_len=2048 -malloc_limit_mb=$limit \
  -dict=../dictionary -artifact_prefix="$build/findings/$target-" "$@" ../corpus >../log 2>&1; then
  tail -n 60 ../log >&2
  exit 1
fi
echo "fuzz $target: $(grep '^Done' ../log); $(grep -o 'cov: [0-9]*' ../log | tail -n 1)"
