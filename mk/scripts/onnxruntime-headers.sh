#!/bin/sh
# Usage: onnxruntime-headers.sh LINK
#
# Makes LINK point to a folder with ONNX Runtime's headers, of 1.24 or later: one in or below
# $TENON_ONNXRUNTIME_INCLUDE, else one of the system's, else one that it fetches from conda-forge.
set -eu
link=$1
package='onnxruntime-cpp=1.24.2=*cpu'

link_below() {
  header=$(find -L "$@" -name onnxruntime_c_api.h -exec \
    grep -lE '^#define ORT_API_VERSION (2[4-9]|[3-9][0-9])' {} + 2>/dev/null | sort | head -1)
  [ -n "$header" ] && ln -sfn "$(realpath "$(dirname "$header")")" "$link"
}

mkdir -p "$(dirname "$link")"
if [ -n "${TENON_ONNXRUNTIME_INCLUDE:-}" ]; then
  link_below "$TENON_ONNXRUNTIME_INCLUDE" && exit
  echo "TENON_ONNXRUNTIME_INCLUDE is $TENON_ONNXRUNTIME_INCLUDE, but it must hold" \
    "onnxruntime_c_api.h of ONNX Runtime 1.24 or later." >&2
  exit 1
fi
link_below /usr/local/include /usr/include && exit

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -z "$conda" ]; then
  echo "The provider needs the headers of ONNX Runtime 1.24 or later. Install micromamba, and" \
    "make will fetch conda-forge's $package; or unpack a release of ONNX Runtime and set" \
    "TENON_ONNXRUNTIME_INCLUDE to its folder." >&2
  exit 1
fi
prefix=$(realpath -m "$link-package")
echo "Installing conda-forge's $package into $prefix"
rm -rf "$prefix"
"$conda" create --quiet --yes --no-deps --prefix "$prefix" --override-channels \
  --channel conda-forge "$package"
link_below "$prefix/include"
