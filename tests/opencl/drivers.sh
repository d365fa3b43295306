#!/bin/sh
# Usage: drivers.sh BUILD FOLDER DTYPES DRIVER...
#
# Runs the kit and the guest tests on each driver: `system` for the installed ones, or a conda-forge
# package, which is installed in FOLDER/DRIVER on first use.
set -eu

build=$1 folder=$2 dtypes=$3
shift 3
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
passed=0 skipped=0

for driver; do
  prefix=$folder/$driver
  if [ "$driver" = system ]; then
    prefix=
  elif [ ! -d "$prefix/etc/OpenCL/vendors" ]; then
    why=
    [ -n "$conda" ] || why="it comes from conda-forge, and there is no micromamba, mamba or conda"
    [ "$driver $(uname -m)" != "intel-opencl-rt aarch64" ] || why="it is only for x86-64"
    if [ -n "$why" ]; then
      echo "drivers: skipped $driver: $why"
      skipped=$((skipped + 1))
      continue
    fi
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$driver"
  fi
  echo "drivers: $driver"
  export OCL_ICD_VENDORS="$prefix/etc/OpenCL/vendors"
  "$build/tests/opencl-guest"
  "$build/bin/tenon" conform opencl --quick --check all --dtype "$dtypes" --timeout 120 \
    --save "$build/conform-failures"
  passed=$((passed + 1))
done
echo "drivers: $passed passed, $skipped skipped"
