#!/usr/bin/env bash
# Unpack Debian's current Kokkos (OpenMP back end) into PREFIX, without root and without changing
# the system. What is already there is kept.
#
# Debian 12 ships only Kokkos 3, so the packages come from unstable, through the mirror that apt
# already uses. Where the host's C runtime is older than they need, a newer one is unpacked beside
# them and programs are linked against it.
#
# usage: debian-kokkos.sh PREFIX [--link-args | --libraries | --hip]
#   --link-args  prints the linker's arguments, one a line
#   --libraries  prints the shared libraries that a program needs from PREFIX, one a line
#   --hip        adds the headers of HIP and hipFFT, for compile checks
set -euo pipefail

prefix=$(realpath -m "${1:?usage: debian-kokkos.sh PREFIX [--link-args | --libraries | --hip]}")
if ! command -v apt-get >/dev/null; then
  echo "Debian's Kokkos packages can only be fetched with apt" >&2
  exit 1
fi
triplet=$(gcc -print-multiarch)
work=$(mktemp -d)
trap 'rm -rf "$work" "$prefix.part" "$prefix/hip.part"' EXIT
cd "$work"

apt=(-qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/dev/null
  -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o Acquire::Retries=3
  -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)")

# shellcheck disable=SC2016  # $(REPO_URI) is apt's placeholder
debian_mirror() {
  # The second query serves a machine where `apt-get update` has never run.
  {
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian'
    apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' || true
  } | sed -n 1p
}

read_index() {
  [ ! -d lists ] || return 0
  local mirror suite
  mirror=$(debian_mirror)
  [ -n "$mirror" ] || { echo "apt knows no Debian mirror" >&2 && exit 1; }
  for suite in sid trixie; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >sources.list
  mkdir -p lists/partial cache
  apt-get "${apt[@]}" update >&2
}

unpack() { # DIR PACKAGE...
  local dir=$1 deb
  shift
  echo "Unpacking $* into ${dir/.part/}" >&2
  apt-get "${apt[@]}" download "$@" >&2
  mkdir -p "$dir"
  for deb in ./*.deb; do
    dpkg-deb -x "$deb" "$dir"
    rm "$deb"
  done
}

link_args() {
  local libdir=$prefix/usr/lib/$triplet runtime=$prefix/runtime/usr/lib/$triplet
  printf '%s\n' "-L$libdir" -lkokkoscontainers -lkokkoscore -ldl "-Wl,-rpath,$libdir"
  [ -d "$runtime" ] || return 0
  local loader=("$runtime"/ld-linux*.so.?)
  # DT_RPATH, unlike DT_RUNPATH, also holds for what MPI loads later.
  printf '%s\n' "-Wl,-rpath,$runtime" -Wl,--disable-new-dtags \
    "-Wl,--dynamic-linker=${loader[0]}" -Wl,--allow-shlib-undefined
}

# Under the names by which the loader looks for them.
shared_libraries() {
  local folders=("$prefix/usr/lib/$triplet") runtime=$prefix/runtime/usr/lib/$triplet
  [ ! -d "$runtime" ] || folders+=("$runtime")
  find "${folders[@]}" -maxdepth 1 -regextype posix-extended \
    -regex '.*/(libkokkos[a-z]*\.so\.[0-9]+\.[0-9]+|[^/]*\.so\.[0-9]+)'
}

# Each folder gets its name last, so that an interrupted run is not taken for a finished one.
if [ ! -d "$prefix" ]; then
  read_index
  library=$(apt-cache "${apt[@]}" show libkokkos-dev/sid |
    sed -n 's/^Depends: \(libkokkos[^ ,]*\).*/\1/p')
  unpack "$prefix.part" libkokkos-dev/sid "$library/sid"
  if [[ $(LC_ALL=C ldd "$prefix.part/usr/lib/$triplet/libkokkoscore.so" 2>&1) == *"not found"* ]]; then
    unpack "$prefix.part/runtime" libc6/trixie libstdc++6/trixie libgomp1/trixie
  fi
  mv "$prefix.part" "$prefix"
fi

# Kokkos's CMake package has Debian's include path, and insists on two libraries that hold no code
# and which Debian leaves out.
libraries=$prefix/usr/lib/$triplet
if [ ! -e "$libraries/libkokkossimd.a" ]; then
  # shellcheck disable=SC2016  # a variable of CMake's
  sed -i 's|/usr/include/kokkos|${_IMPORT_PREFIX}/include/kokkos|g' \
    "$libraries/cmake/Kokkos/KokkosTargets.cmake"
  ar rc "$libraries/libkokkosalgorithms.a"
  ar rc "$libraries/libkokkossimd.a"
fi

if [ "${2:-}" = --link-args ]; then
  link_args
elif [ "${2:-}" = --libraries ]; then
  shared_libraries
elif [ "${2:-}" = --hip ] && [ ! -d "$prefix/hip/usr/include/hipfft" ]; then
  read_index
  unpack "$prefix/hip.part" libamdhip64-dev/sid libhipfft-dev/sid
  rm -rf "$prefix/hip"
  mv "$prefix/hip.part" "$prefix/hip"
fi
