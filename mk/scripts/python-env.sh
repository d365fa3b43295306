#!/bin/sh
# Usage: python-env.sh tests|peers FOLDER PYTHON
#
# Makes a Python environment in FOLDER: that of the tests, or one with PyTorch and PaddlePaddle.
set -eu
kind=$1
folder=$2
python=$3

install() {
  "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

if [ "$kind" = tests ]; then
  echo "Installing the packages of tests/requirements.txt into $folder"
  [ -x "$folder/bin/pip" ] || "$python" -m venv "$folder"
  install -r tests/requirements.txt
else
  echo "Installing PyTorch and the packages of tests/requirements-peers.txt into $folder"
  if ! "$folder/bin/python" -c 'import torch' 2>/dev/null; then
    conda=$(command -v micromamba || command -v mamba || command -v conda || true)
    if [ -n "$conda" ]; then
      mkdir -p "$(dirname "$folder")"
      "$conda" create --quiet --yes --prefix "$(realpath -m "$folder")" --override-channels \
        --channel conda-forge python=3.11 pytorch-cpu numpy pip
    else
      echo "No micromamba, mamba or conda: taking PyTorch's own wheel, which is much larger."
      "$python" -m venv "$folder"
      install torch
    fi
  fi
  install -r tests/requirements-peers.txt
fi
touch "$folder/.ready"
