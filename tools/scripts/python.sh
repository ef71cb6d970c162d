# shellcheck shell=bash disable=SC2154  # common.sh sets the folders
# The commands for the Python package: python, test-python and test-containers.

dev_python() { # ARGUMENT...
  local python
  python=$(command -v python || command -v python3) || die "there is no python on PATH"
  "$python" -c 'import _latkit_launch' 2>/dev/null || exec "$python" "$@"
  exec "$python" -c 'import _latkit_launch; _latkit_launch.python()' "$@"
}

# Prints what pip is to install.
package_source() { # sdist|folder|git
  case $1 in
    folder) echo "$root" ;;
    git) echo "git+file://$root" ;;
    sdist)
      share_kokkos "$build" "$scratch/for-sdist"
      python -m build --sdist --outdir "$scratch/sdist" "-Cbuild-dir=$scratch/for-sdist" \
        "-Csetup-args=-Dkokkos=${LATKIT_KOKKOS:-auto}" "$root" >"$scratch/sdist.log" 2>&1 ||
        { cat "$scratch/sdist.log" >&2 && return 1; }
      echo "$scratch"/sdist/*.tar.gz
      ;;
  esac
}

more_peers=()

# The same with the peers of the HDF5 filter and the Zarr codecs that are slow to install.
dev_test_containers() { # [sdist|folder|git [PIP OPTION...]]
  need libhdf5-dev hdf5-tools netcdf-bin
  more_peers=(netCDF4 h5netcdf xarray dask)
  dev_test_python "$@"
}

dev_test_python() { # [sdist|folder|git [PIP OPTION...]]
  local way=${1:-sdist} source pytest=(latkit-python -m pytest -q -rs -p no:cacheprovider tests/python)
  [[ $way =~ ^(sdist|folder|git)$ ]] || usage_error "test-python takes sdist, folder or git"
  without_tests=1 configure python3-venv python3-dev git gfortran
  export_mpi_env
  export LATKIT_FIXTURES=${LATKIT_FIXTURES:-$root/../shared/fixtures}
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  python3 -m venv "$scratch/environment"
  PATH=$scratch/environment/bin:$PATH
  pip install --quiet build mpi4py pytest h5py zarr "${more_peers[@]}"

  source=$(package_source "$way")
  share_kokkos "$build" "$scratch/build"
  with_huge_pages pip install --quiet "$source" "--config-settings=build-dir=$scratch/build" \
    "--config-settings=setup-args=-Dkokkos=${LATKIT_KOKKOS:-auto}" \
    --config-settings=setup-args=-D{liblatkit,fortran}=enabled "${@:2}"
  # The package is built on the C library's code, so this takes only a link.
  local flags
  read -ra flags < <(echo "$(pkg-config --cflags --libs ompi-c || pkg-config --cflags --libs mpich)" \
    "$(debian_link_flags)")
  run_c_consumers "-I$root/bindings/c" "-L$scratch/build/bindings/c" -llatkit \
    "-Wl,-rpath,$scratch/build/bindings/c" "${flags[@]}"
  run_fortran_consumers "-I$(dirname "$(find "$scratch/build/bindings/fortran" -name latkit.mod)")" \
    "-L$scratch/build/bindings/"{c,fortran} "-Wl,-rpath,$scratch/build/bindings/"{c,fortran} \
    -llatkit-fortran -llatkit "${flags[@]}"
  rm -rf "$scratch/build"

  mkdir "$scratch/tests"
  cp -r "$root"/tests/{python,golden} "$scratch/tests"
  cp -r "$root"/{examples,docs,bindings} "$scratch"
  cd "$scratch" || exit
  export OMP_WAIT_POLICY=passive
  OMP_NUM_THREADS=2 "${pytest[@]}"
  on_ranks 3 1 "${pytest[@]}"
}
