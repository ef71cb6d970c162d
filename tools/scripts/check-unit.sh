#!/usr/bin/env bash
# Check one unit from write_units.py: with clang-tidy, or by compiling it for a GPU that need not
# be there (nvcc for sm_90, clang for gfx90a). Nothing is linked or run. `budgets` optimises
# the main kernels for sm_90, with the flags of UNIT, and checks their machine code; `codec-budgets`
# does that for the brick codec's.
#
# usage: check-unit.sh tidy|cuda|hip|budgets|codec-budgets KOKKOS_PREFIX UNIT
set -euo pipefail

check=$1 prefix=$2 unit=$3
kokkos=$prefix/usr/include/kokkos
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mapfile -t flags < <(grep -v '^-W' "${unit%.cpp}.flags")
mapfile -t warnings < <(grep '^-W' "${unit%.cpp}.flags")

# Kokkos's five generated headers, as its own build would write them for a GPU back end.
write_kokkos_config() { # BACKEND MACRO[=VALUE]...
  local backend=$1 upper=${1^^} macro edits=()
  for macro in "ENABLE_$upper" "${@:2}"; do
    edits+=(-e "s|/\* #undef KOKKOS_${macro%=*} \*/|#define KOKKOS_${macro/=/ }|")
  done
  mkdir -p "$work/desul/atomics"
  sed "${edits[@]}" "$kokkos/KokkosCore_config.h" >"$work/KokkosCore_config.h"
  sed "s|/\* #undef \(DESUL_ATOMICS_ENABLE_$upper\) \*/|#define \1|" \
    "$kokkos/desul/atomics/Config.hpp" >"$work/desul/atomics/Config.hpp"
  local config=$work/KokkosCore_Config
  printf '#include <fwd/Kokkos_Fwd_%s.hpp>\n' OPENMP "$upper" >"${config}_FwdBackend.hpp"
  printf '#include <decl/Kokkos_Declare_%s.hpp>\n' OPENMP "$upper" >"${config}_DeclareBackend.hpp"
  printf '#include <setup/Kokkos_Setup_%s.hpp>\n' "$backend" >"${config}_SetupBackend.hpp"
}

# These folders come first, so they hide the Kokkos that the build uses.
gpu_flags=(-std=c++20 -isystem "$work" -isystem "$kokkos" "${flags[@]}")
# Each back end reads only its own of these two macros.
gpu=("${gpu_flags[@]}" -DLATKIT_HAVE_CUFFT -DLATKIT_HAVE_HIPFFT "$unit" -o "$work/out")

check_budgets() { # the start of the files' names
  local folder
  folder=$(dirname "$0")/../gpu
  nvcc -x cu -arch=sm_90 --extended-lambda -O3 -Xcompiler -fopenmp "${gpu_flags[@]}" \
    -ptx "$folder/${1}kernels.cpp" -o "$work/kernels.ptx" || return
  ptxas -arch=sm_90 -v "$work/kernels.ptx" -o "$work/kernels.cubin" 2>"$work/usage" ||
    { cat "$work/usage" && return 1; }
  python3 "$folder/check_kernels.py" "$folder/${1}budgets.txt" "$work/kernels.ptx" "$work/usage"
}

case $check in
  tidy)
    # -march=native shows it the SIMD code. -Wshadow would set one file's names against another's,
    # and clang finds a deprecated call inside libstdc++ 12's stable_sort.
    command=(clang-tidy-22 --quiet "--config-file=$(dirname "$0")/../../.clang-tidy" "$unit" --
      -std=c++20 -fopenmp -march=native "${flags[@]}" "${warnings[@]}"
      -Wno-shadow -Wno-deprecated-declarations)
    ;;
  cuda)
    write_kokkos_config Cuda ARCH_HOPPER ARCH_HOPPER90
    command=(nvcc -x cu -arch=sm_90 --extended-lambda -Werror all-warnings -Xcompiler -fopenmp
      -c "${gpu[@]}")
    # The code is never run, so only the device's is generated, and that is not optimised. The
    # host's is checked with its SIMD code, which nvcc rewrites too.
    command+=(-Xcompiler -fsyntax-only -Xcompiler -march=native)
    [[ $(nvcc --help) != *Ofast-compile* ]] || command+=(--Ofast-compile=max)
    ;;
  budgets | codec-budgets)
    write_kokkos_config Cuda ARCH_HOPPER ARCH_HOPPER90
    command=(check_budgets "")
    [ "$check" = budgets ] || command=(check_budgets codec_)
    ;;
  hip)
    write_kokkos_config HIP ARCH_AMD_GFX90A 'ARCH_AMD_GPU="gfx90a"'
    # Debian's HIP headers need a macro that clang no longer defines.
    command=(clang++-22 -x hip --offload-arch=gfx90a -nogpulib --cuda-device-only -S -O0 -fopenmp
      -D__AMDGCN_WAVEFRONT_SIZE=64 "--rocm-path=$prefix/hip/usr" -isystem "$prefix/hip/usr/include"
      "${gpu[@]}")
    ;;
esac

# Huge pages spare these tools many page faults.
export GLIBC_TUNABLES=glibc.malloc.hugetlb=1
# Output is held back, so that units checked side by side do not interleave.
result=ok
"${command[@]}" >"$work/log" 2>&1 || result=FAILED
echo "$check $(basename "$unit" .cpp): $result ($SECONDS s)" >>"$work/log"
grep -v '^[0-9]* warnings\? generated' "$work/log"
[ "$result" = ok ]
