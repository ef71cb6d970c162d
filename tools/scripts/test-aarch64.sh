#!/usr/bin/env bash
# Cross-compile the codecs' and the SIMD pack's stand-alone checks for 64-bit Arm, and run them
# under qemu-user: they must give the golden bits. Emulation says nothing about speed.
#
# usage: test-aarch64.sh FOLDER
set -euo pipefail

# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=packages.sh
source "$scripts/packages.sh"

folder=$(realpath -m "${1:?usage: test-aarch64.sh FOLDER}")
sysroot=$folder/sysroot
libraries=$sysroot/usr/lib/aarch64-linux-gnu

# Debian unstable's Kokkos for arm64, with the C runtime that it needs. apt gets lists of its own,
# so the system's architectures stay as they are.
fetch_kokkos() {
  local work=$folder/apt mirror library deb
  local apt=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work/cache"
    -o Acquire::Retries=3 -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)")
  # shellcheck disable=SC2016  # $(REPO_URI) is apt's placeholder
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [ -n "$mirror" ] || die "apt knows no Debian mirror; run apt-get update"
  rm -rf "$work"
  mkdir -p "$work/lists/partial" "$work/cache"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" \
    >"$work/sources.list"
  apt-get "${apt[@]}" update
  library=$(apt-cache "${apt[@]}" show libkokkos-dev |
    sed -n 's/^Depends: \(libkokkos[^ ,]*\).*/\1/p')
  say "unpacking Kokkos for arm64 into $sysroot"
  (cd "$work" &&
    apt-get "${apt[@]}" download libkokkos-dev "$library" libc6 libstdc++6 libgcc-s1 libgomp1)
  for deb in "$work"/*.deb; do dpkg-deb -x "$deb" "$work/sysroot"; done
  # It gets its name last, so that an interrupted run is not taken for a finished one.
  mv "$work/sysroot" "$sysroot"
  rm -rf "$work"
}

failed=()

# INSTRUCTION is one that only the pack brings in its vector form.
# The flags do not reach the linker, which for fast maths would have subnormals flushed to zero.
check() { # TEST VARIANT INSTRUCTION [FLAG...]
  local program=$folder/${1#*/}-$2
  say "${1#*/}, $2"
  aarch64-linux-gnu-g++ -std=c++20 -O2 -fopenmp -fno-pie -I"$root/include" "${mpi[@]}" -DOMPI_SKIP_MPICXX \
    -isystem "$sysroot/usr/include/kokkos" "-DLATKIT_GOLDEN=\"$root/tests/golden\"" "${@:4}" \
    -c "$root/tests/$1_flags.cpp" -o "$program.o"
  aarch64-linux-gnu-objdump -d "$program.o" >"$program.s"
  grep -qE "\s$3\s+v[0-9]+\.4s" "$program.s" || failed+=("$1-$2 (no $3 on four lanes)")
  aarch64-linux-gnu-g++ -fopenmp -no-pie "$program.o" "$libraries"/libkokkos{containers,core}.so \
    -Wl,--unresolved-symbols=ignore-all -o "$program"
  OMP_NUM_THREADS=2 OMP_PROC_BIND=false qemu-aarch64 "$libraries/ld-linux-aarch64.so.1" \
    --library-path "$libraries" "$program" || failed+=("$1-$2")
}

have aarch64-linux-gnu-g++ || need g++-aarch64-linux-gnu
have qemu-aarch64 || need qemu-user
need pkg-config libxxhash-dev libopenmpi-dev
# The programs never call MPI, so the host's header serves, and its symbols stay unresolved.
read -ra mpi <<<"$(pkg-config --cflags-only-I ompi-c || pkg-config --cflags-only-I mpich)"
[ -d "$sysroot" ] || fetch_kokkos

check codec/fp16 plain fdiv
check codec/fp16 fast-math fdiv -ffast-math
check codec/bricks plain fdiv
check core/simd plain fmla
[ ${#failed[@]} = 0 ] || die "failed on aarch64: ${failed[*]}"
say "all checks passed on aarch64"
