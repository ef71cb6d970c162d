# shellcheck shell=bash disable=SC2154  # common.sh sets the folders
# The commands that run latkit: test, test-with, gpu-coverage, fuzz, demo and bench.

# Settings that the caller has made win.
# shellcheck disable=SC2120  # other files pass a pattern
export_mpi_env() { # [PATTERN OF SETTINGS TO LEAVE OUT]
  local name value
  while IFS='=' read -r name value; do
    [ -n "${!name+set}" ] || export "$name=$value"
  done < <(grep '^[A-Z]' "$scripts/mpi.env" | grep -vE "${1:-^$}")
}

on_ranks() { # RANKS THREADS COMMAND...
  local launcher=mpirun
  have mpirun || launcher=mpiexec
  OMP_NUM_THREADS=$(($2 > 0 ? $2 : 1)) "$launcher" -n "$1" "${@:3}"
}

dev_test() {
  # The trap prints the count even when configuring or compiling fails.
  trap 'python3 "$scripts/count_tests.py" "$build/meson-logs" $?' EXIT
  rm -f "$build"/meson-logs/testlog*.json
  configure python3-numpy
  # With arguments, Meson builds just what the chosen tests need.
  if [ $# = 0 ]; then
    local listed programs
    listed=$(python3 "$scripts/test_programs.py" "$build")
    mapfile -t programs <<<"$listed"
    compile "${programs[@]}"
    set -- --no-rebuild --no-suite slow
  fi
  # Many tests wait for a launcher or a disk, so a second one has a core to run on.
  MESON_TESTTHREADS=${MESON_TESTTHREADS:-2} meson test -C "$build" --print-errorlogs "$@"
}

dev_test_with() { # sanitizers|mpich|minimal [MESON TEST ARGS]
  local variant=${1:-}
  case $variant in
    sanitizers)
      use_other_build "$1" -Db_sanitize=address,undefined -Doptimization=1 -Dfatal_warnings=false
      # MPI leaks by design, and a test asks for more memory than there is.
      export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
      ;;
    mpich) need mpich libmpich-dev && use_other_build "$1" -Dmpi=mpich ;;
    minimal) use_other_build "$1" -Dauto_features=disabled -Dcli=enabled -Dliblatkit=enabled ;;
    *) usage_error "test-with takes sanitizers, mpich or minimal" ;;
  esac
  # MPICH never yields a core, and the sanitizers need the memory.
  MESON_TESTTHREADS=1 dev_test --timeout-multiplier 10 "${@:2}"
}

dev_gpu_coverage() {
  local tests
  use_other_build coverage -Dgpu=emulated -Db_coverage=true -Dfatal_warnings=false
  configure
  compile tests/latkit-gpu-tests
  rm -f "$build"/tests/latkit-gpu-tests.p/*.gcda
  # Two ranks of two threads have both messages and teams. The codecs' suites run on one rank.
  mapfile -t tests < <(meson test -C "$build" --list | grep -oE 'gpu-([a-z-]+-2|(codec|every-call)-1|bricks-teams)$')
  meson test -C "$build" --no-rebuild --print-errorlogs --num-processes 1 --timeout-multiplier 10 \
    "${tests[@]}"
  python3 "$root/tools/gpu/check_coverage.py" "$build/tests/latkit-gpu-tests.p"
}

fuzz_one() { # TARGET
  mkdir -p "$build/corpus/$1"
  LATKIT_FUZZ_TARGET=$1 OMP_NUM_THREADS=1 ASAN_OPTIONS=detect_leaks=0 "$build/tests/latkit-fuzz" \
    "-max_total_time=${LATKIT_FUZZ_SECONDS:-600}" -rss_limit_mb=1024 -malloc_limit_mb=512 \
    -timeout=30 -max_len=32768 "-artifact_prefix=$build/corpus/$1-" "$build/corpus/$1" \
    2>"$build/corpus/$1.log" || die "$1 failed: see $build/corpus/$1.log"
  say "$1: $(tail -n 1 "$build/corpus/$1.log")"
}

dev_test_aarch64() { "$scripts/test-aarch64.sh" "$build/aarch64"; }

dev_fuzz() { # [TARGET...]
  local name names=("$@")
  need clang-22 libomp-22-dev libclang-rt-22-dev
  use_other_build fuzz -Db_sanitize=address,undefined -Db_lundef=false -Dfatal_warnings=false
  CXX=clang++-22 configure
  compile tests/latkit-fuzz
  export_mpi_env
  [ $# != 0 ] || mapfile -t names < <("$build/tests/latkit-fuzz")
  for name in "${names[@]}"; do fuzz_one "$name"; done
}

dev_demo() {
  local example=examples/01_save_and_load
  without_tests=1 configure
  compile "$example" latkit
  export_mpi_env
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  say "saving a set on 2 ranks"
  on_ranks 2 $((cores / 2)) "$build/$example" save "$scratch/set"
  say "loading it on 3 ranks"
  on_ranks 3 $((cores / 3)) "$build/$example" load "$scratch/set"
  say "verifying it"
  "$build/latkit" verify "$scratch/set"
}

dev_bench() {
  without_tests=1 configure libopenblas0-pthread libzfp1
  export_mpi_env
  if [ "$*" = python ]; then
    compile bench/libcpp-calls.so
    dev_python "$root/bench/python_calls.py" "$build/bench/libcpp-calls.so"
  fi
  compile latkit-bench
  python3 "$root/bench/report.py" --build "$build" --cores "$cores" "$@"
}
