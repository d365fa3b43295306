#!/bin/sh
# Usage: demo.sh BUILD
#
# Runs ops on files in BUILD/demo, then one job on two backends, and compares the results.
set -eu

build=$(cd "${1:?usage: demo.sh BUILD}" && pwd)
PATH=$build/bin:$PATH
unset TENON_BACKEND TENON_FALLBACK TENON_DENY_KERNELS
rm -rf "$build/demo"
mkdir "$build/demo"
cd "$build/demo"

title() { printf '\n== %s\n' "$1"; }

show() {
  printf '$ %s\n' "$*"
  env "$@"
}

title 'Backends and devices'
show tenon devices

title 'Make five prices, and stack them into one file'
day=0
mkdir days
for price in 3 1 4 1 5; do
  tenon run full 'shape=[]' value=$price -o price >/dev/null
  mv price/out.npy days/$day.npy
  day=$((day + 1))
done
show tenon run stack x=days -o prices
show tenon run flatten x=prices/out.npy

title 'Their running peak, and the day on which it was set'
show tenon run cummax x=prices/out.npy axis=0

title 'A mistake gets one message, and leaves no output'
show tenon run cummax x=prices/out.npy axis=1 -o wrong 2>&1 && exit 1

title 'A device without the kernel leaves the op to the CPU'
show TENON_BACKEND=xpu_stub tenon run cummin x=prices/out.npy -o low 2>&1

# pad3d takes rank 5, and each stack adds an axis.
cp prices/out.npy scan.npy
for copies in scan.npy,scan.npy,scan.npy scan.npy,scan.npy scan.npy scan.npy; do
  tenon run stack x=$copies -o scan >/dev/null
  mv scan/out.npy scan.npy
done

other=opencl
if [ ! -e "$build/lib/tenon/plugins/libtenon_opencl.so" ]; then
  other=xpu_stub
  title 'This build has no opencl plugin, so the simulated XPU takes its place'
fi

title "One job on cpu and on $other, with fallback forbidden: only TENON_BACKEND changes"
export TENON_FALLBACK=error
for backend in cpu "$other"; do
  show "TENON_BACKEND=$backend" tenon run pad3d x=scan.npy paddings=4,4,2,2,1,1 mode=reflect \
    -o "$backend"
done
if ! cmp cpu/out.npy "$other/out.npy"; then
  echo "The results on cpu and $other differ." >&2
  exit 1
fi
echo "The results on cpu and $other are the same, bit for bit. The files are in $1/demo."
