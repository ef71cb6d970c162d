# shellcheck shell=bash
# What each command needs, by Debian package, and how to get it.

# Asks for the thing itself and not for the package, so that any other install of it counts.
is_present() { # PACKAGE
  case $1 in
    g++) have "${CXX:-c++}" || have g++ ;;
    ninja-build) have ninja ;;
    openmpi-bin) have mpirun || have mpiexec ;;
    libopenmpi-dev) has_module ompi-c || has_module mpich || has_header mpi.h mpicxx ;;
    libxxhash-dev) has_module libxxhash ;;
    zlib1g-dev) has_module zlib ;;
    libfftw3-dev) has_module fftw3 ;;
    liblapack-dev) has_module lapack ;;
    libmpich-dev) has_module mpich ;;
    mpich) have mpirun.mpich ;;
    libclang-rt-22-dev) has_header fuzzer/FuzzedDataProvider.h clang++-22 ;;
    libhdf5-dev) has_module hdf5 ;;
    hdf5-tools) have h5repack ;;
    netcdf-bin) have nccopy ;;
    xz-utils) have xz ;;
    libisal-dev) has_module libisal ;;
    libcli11-dev) has_module CLI11 || has_header CLI/CLI.hpp ;;
    nlohmann-json3-dev) has_module nlohmann_json || has_header nlohmann/json.hpp ;;
    doctest-dev) has_module doctest || has_header doctest/doctest.h ;;
    libomp-22-dev) has_header omp.h clang++-22 ;;
    libopenblas0-pthread) PATH=$PATH:/sbin ldconfig -p | grep -F libopenblas.so.0 ;;
    libzfp1) PATH=$PATH:/sbin ldconfig -p | grep -F libzfp.so.1 ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    python3-dev) [ -f "$(python_headers)/Python.h" ] ;;
    python3-pip) python3 -m pip --version ;;
    python3-numpy) /usr/bin/python3 -c 'import numpy' || python3 -c 'import numpy' ;;
    *) have "$1" ;;
  esac >/dev/null 2>&1
}

python_headers() { python3 -c 'import sysconfig; print(sysconfig.get_path("include"))'; }

has_module() { pkg-config --exists "$1"; }

has_header() { # HEADER [COMPILER]
  printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | "${2:-${CXX:-c++}}" -E -x c++ -
}

apt_install() { # PACKAGE...
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  have apt-get || return 1
  if [ "$(id -u)" != 0 ]; then
    have sudo || return 1
    apt=(sudo "${apt[@]}")
  fi
  say "installing with apt: $*"
  # One stale source fails the update, though the others may hold all that is needed.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

need() { # PACKAGE...
  local package missing=() required=()
  for package; do is_present "$package" || missing+=("$package"); done
  if [ ${#missing[@]} = 0 ] || apt_install "${missing[@]}"; then return; fi
  for package in "${missing[@]}"; do
    case $package in
      libisal-dev | libfftw3-dev | liblapack-dev | libopenblas0-pthread | libzfp1 | cmake | git)
        say "going on without $package, which is optional"
        ;;
      *) required+=("$package") ;;
    esac
  done
  [ ${#required[@]} = 0 ] ||
    die "please install these (Debian's names), which could not be done from here: ${required[*]}"
}

example_packages=(libfftw3-dev liblapack-dev)

need_build_tools() { # [PACKAGE...]
  # CMake finds an installed Kokkos and configures the wrap, which git clones.
  [ "${LATKIT_KOKKOS:-}" = debian ] || set -- cmake git "$@"
  need g++ python3 meson ninja-build pkg-config libopenmpi-dev openmpi-bin libxxhash-dev \
    zlib1g-dev libisal-dev doctest-dev libcli11-dev nlohmann-json3-dev "${example_packages[@]}" "$@"
}
