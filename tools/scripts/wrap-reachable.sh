#!/usr/bin/env bash
# Succeed if the Kokkos wrap can be built: CMake is there, and the source is there or in reach.
set -euo pipefail

subprojects=$(dirname "${BASH_SOURCE[0]}")/../../subprojects
command -v cmake >/dev/null
[ ! -d "$subprojects/kokkos" ] || exit 0
url=$(sed -n 's/^url = //p' "$subprojects/kokkos.wrap")
GIT_TERMINAL_PROMPT=0 timeout 15 git ls-remote "$url" HEAD >/dev/null
