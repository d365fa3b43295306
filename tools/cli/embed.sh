#!/bin/sh
# Usage: embed.sh NAME=FILE...
#
# Prints the C source of the table that project_files.h declares.
set -eu

echo '#include "cli/project_files.h"'
echo 'const project_file project_files[] = {'
for entry in "$@"; do
  bytes=$(od -An -v -tx1 "${entry#*=}")
  echo "{\"${entry%%=*}\", (const unsigned char[]){"
  echo "$bytes" | sed 's/ *\([0-9a-f][0-9a-f]\)/0x\1,/g'
  echo '0}},'
done
echo '{0}};'
