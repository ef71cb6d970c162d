# shellcheck shell=bash disable=SC2034  # the variables are for the scripts that source this one
# Folders and small helpers for every command of tools/dev.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
scripts=$root/tools/scripts
build=$(realpath -m "${LATKIT_BUILD_DIR:-$root/build}")
cores=$(env -u OMP_NUM_THREADS nproc)
jobs=${LATKIT_JOBS:-$cores}

say() { echo "dev: $*" >&2; }
die() { say "$@" && exit 1; }
have() { command -v "$1" >/dev/null; }
