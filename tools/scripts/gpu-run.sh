# shellcheck shell=bash disable=SC2154,SC2034  # the other scripts set and read the variables
# gpu-run: build for the GPU at hand, run the tests and benchmarks on it, and write one report.
# Each stage leaves its part of the report in the build folder, so stages may run in separate calls.

bundle=$root/build-bundle

# The small packages of the build, for a machine without network or root.
gpu_bundle() {
  local packages=(meson ninja-build doctest-dev libcli11-dev nlohmann-json3-dev libxxhash-dev
    libxxhash0 libisal-dev libisal2) deb
  have apt-get || die "the bundle is made of Debian's packages, and needs apt"
  rm -rf "$bundle" "$bundle.part"
  mkdir -p "$bundle.part"
  (cd "$bundle.part" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${packages[@]}")
  for deb in "$bundle.part"/*.deb; do
    dpkg-deb -x "$deb" "$bundle.part"
    rm "$deb"
  done
  rm -rf "$bundle.part"/usr/share/{doc,man}
  mv "$bundle.part" "$bundle"
  say "take $bundle along with the checkout"
}

use_bundle() {
  [ -d "$bundle" ] || return 0
  local usr=$bundle/usr libraries
  libraries=$usr/lib/$(gcc -print-multiarch)
  export PATH=$usr/bin:$PATH
  export PYTHONPATH=$usr/lib/python3/dist-packages${PYTHONPATH:+:$PYTHONPATH}
  export PKG_CONFIG_PATH=${PKG_CONFIG_PATH:+$PKG_CONFIG_PATH:}$libraries/pkgconfig:$usr/share/pkgconfig
  export CPLUS_INCLUDE_PATH=$usr/include${CPLUS_INCLUDE_PATH:+:$CPLUS_INCLUDE_PATH}
  export LIBRARY_PATH=$libraries${LIBRARY_PATH:+:$LIBRARY_PATH}
  export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Prints the first GPU's architecture, as sm_90 or gfx90a.
find_gpu_arch() {
  local found
  if found=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) &&
    [[ $found =~ ^([0-9]+)\.([0-9]) ]]; then
    echo "sm_${BASH_REMATCH[1]}${BASH_REMATCH[2]}"
  elif found=$(rocminfo 2>/dev/null) && [[ $found =~ Name:\ +(gfx[0-9a-f]+) ]]; then
    echo "${BASH_REMATCH[1]}"
  else
    die "nvidia-smi and rocminfo find no GPU; set LATKIT_GPU_ARCH, as sm_90, gfx90a or emulated"
  fi
}

use_gpu_build() { # ARCH
  local backend
  case $1 in
    emulated) use_other_build emulated -Dgpu=emulated && return ;;
    sm_[0-9]*) backend=cuda ;;
    gfx[0-9]*) backend=hip ;;
    *) die "LATKIT_GPU_ARCH is '$1'; it can be like sm_90 or gfx90a, or emulated" ;;
  esac
  PATH=$root/tools/native:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
  build=$build-$1
  mkdir -p "$build"
  sed "s/^arch = .*/arch = '$1'/" "$root/tools/native/$backend.ini" >"$build/native.ini"
  # A newer compiler than CI's may warn of more, which must not cost a run.
  first_options=(--native-file "$build/native.ini" -Dfatal_warnings=false -Dfftw=disabled
    -Dlapack=disabled)
  example_packages=()
  export LATKIT_KOKKOS=${LATKIT_KOKKOS:-auto}
  # Some builds of Open MPI can reach a GPU's memory only when asked to.
  export OMPI_MCA_opal_cuda_support=${OMPI_MCA_opal_cuda_support:-true}
}

gpu_stage_build() {
  configure
  compile tests/latkit-gpu-tests latkit-bench
  echo "Built with $jobs jobs."
}

gpu_stage_test() {
  local transport verdict status=0
  echo '```'
  on_ranks 1 "$cores" "$build/latkit-bench" --about
  echo '```'
  # MPI is never handed GPU memory that it has not said it can reach. A CPU's is safe.
  for transport in staged "$([ "$arch" = emulated ] && echo direct || echo automatic)"; do
    export LATKIT_TRANSPORT=$transport
    rm -f "$build"/meson-logs/testlog*.json
    verdict=0
    meson test -C "$build" --no-rebuild --suite gpu --print-errorlogs \
      --num-processes $(((cores + 3) / 4)) >&2 || verdict=1 status=1
    echo "- $transport ($(on_ranks 1 1 "$build/latkit-bench" --about | tail -n 1)):" \
      "$(python3 "$scripts/count_tests.py" "$build/meson-logs" "$verdict")"
    sed -nE 's/^ *[0-9]+\/[0-9]+ .*(gpu-[a-z0-9-]+) +(FAIL|TIMEOUT).*/  - \1: \2/p' \
      "$build/meson-logs/testlog.txt" | sort -u
  done
  return "$status"
}

gpu_stage_sanitize() {
  local tool suites=main-job-own status=0
  if [[ $arch != sm_* ]] || ! have compute-sanitizer; then
    echo "Skipped: it needs an NVIDIA GPU, and compute-sanitizer on PATH."
    return
  fi
  export LATKIT_FIXTURES=${LATKIT_FIXTURES:-$root/../shared/fixtures}
  [ ! -d "$LATKIT_FIXTURES/cevec" ] || suites+=,main-job
  for tool in memcheck racecheck synccheck; do
    # Staged, since MPI's own probing of pointers would count as errors.
    if LATKIT_TRANSPORT=staged on_ranks 1 2 compute-sanitizer --tool "$tool" --error-exitcode 1 \
      --report-api-errors no "$build/tests/latkit-gpu-tests" "--test-suite=$suites" >&2; then
      echo "- $tool on $suites: clean"
    else
      echo "- $tool on $suites: FAILED"
      status=1
    fi
  done
  return "$status"
}

gpu_stage_bench() {
  local status=0
  rm -f "$build/report/table"
  python3 "$root/bench/report.py" --build "$build" --cores "$cores" \
    --gpu-table "$build/report/table" "${bench_cases[@]}" >&2 || status=1
  cat "$build/report/table"
  return "$status"
}

# A stage prints its part of the report; all else goes to the terminal and to its log.
run_gpu_stage() { # STAGE
  local start=$SECONDS part=$build/report/$1 status
  say "stage $1"
  set +e
  (set -e && "gpu_stage_$1" >"$part.text") 2>&1 | tee "$part.log" >&2
  status=${PIPESTATUS[0]}
  set -e
  printf '\n## %s: %s after %d s\n\n' "$1" "$([ "$status" = 0 ] && echo "done" || echo FAILED)" \
    $((SECONDS - start)) | cat - "$part.text" >"$part.md"
  [ "$status" = 0 ] || failed_stages+=("$1")
}

write_gpu_report() {
  local stage
  echo "# latkit $(git -C "$root" describe --always --dirty 2>/dev/null) on $arch, $(date -u +%F)"
  [ "$arch" != emulated ] || printf '\nThe GPU forms ran on a CPU: no figure is a GPU'\''s.\n'
  for stage in build test sanitize bench; do
    [ ! -f "$build/report/$stage.md" ] || cat "$build/report/$stage.md"
  done
}

dev_gpu_run() { # [STAGE...] [-- CASE...]
  local stage stages=() arch bench_cases=() failed_stages=()
  [ "$*" != bundle ] || { gpu_bundle && return; }
  while [ $# != 0 ] && [ "$1" != -- ]; do
    [[ $1 =~ ^(build|test|sanitize|bench)$ ]] || usage_error "gpu-run has no stage '$1'"
    stages+=("$1") && shift
  done
  bench_cases=("${@:2}")
  [ ${#stages[@]} != 0 ] || stages=(build test sanitize bench)
  arch=${LATKIT_GPU_ARCH:-$(find_gpu_arch)}
  use_bundle
  use_gpu_build "$arch"
  # On a GPU, MPI keeps its own choice of transports, which may reach the GPU's memory.
  if [ "$arch" = emulated ]; then export_mpi_env; else export_mpi_env '^OMPI_MCA_(btl|pml)='; fi
  mkdir -p "$build/report"
  [ "${stages[0]}" = build ] || [ -x "$build/latkit-bench" ] || stages=(build "${stages[@]}")
  for stage in "${stages[@]}"; do
    # What an earlier build measured does not describe this one.
    [ "$stage" != build ] || rm -f "$build"/report/*.md
    run_gpu_stage "$stage"
    write_gpu_report >"$build/report.md"
    [ "${failed_stages[0]:-}" != build ] || break
  done
  cat "$build/report.md"
  say "the report is $build/report.md, and the logs are in $build/report"
  [ ${#failed_stages[@]} = 0 ] || die "failed stages: ${failed_stages[*]}"
}
