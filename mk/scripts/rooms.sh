#!/bin/sh
# Usage: rooms.sh OBJECTS ROOM...
#
# Fails if a room of the core includes a header of a later room, or uses a symbol that one defines.
# OBJECTS is the folder of the core's compiled rooms.
set -eu
objects=$1
shift

symbols() {
  nm --format=just-symbols "$1" "$objects/$2"/*.o
}

status=0
for room; do
  shift
  for later; do
    {
      grep -nE "#include \"(\.\./)?$later/" "core/$room"/*.[ch] || true
      symbols --undefined-only "$room" | grep -Fx "$(symbols --defined-only "$later")" | sort -u
    } | sed "s|^|core/$room uses core/$later, which comes after it: |" | grep . && status=1
  done
done
exit $status
