# shellcheck shell=bash disable=SC2154  # common.sh sets the folders
# The commands that run MPI jobs: test, demo and bench.

# Settings that the caller has made win.
export_mpi_env() {
  local name value
  while IFS='=' read -r name value; do
    [ -n "${!name+set}" ] || export "$name=$value"
  done < <(grep '^[A-Z]' "$scripts/mpi.env")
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
  [ $# != 0 ] || { compile meson-test-prereq && set -- --no-rebuild; }
  MESON_TESTTHREADS=1 meson test -C "$build" --print-errorlogs "$@"
}

dev_demo() {
  local example=examples/01_save_and_load
  configure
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
  local bench=$build/latkit-bench argument name names cases=() options=() status=0
  for argument; do
    case $argument in
      --json) options+=("$argument") ;;
      -*) usage_error "bench has no option $argument" ;;
      *) cases+=("$argument") ;;
    esac
  done
  configure libopenblas0-pthread libzfp1
  compile latkit-bench
  export_mpi_env
  if [ ${#cases[@]} = 0 ]; then
    names=$("$bench" --list)
    mapfile -t cases <<<"$names"
  fi
  for name in "${cases[@]}"; do
    [[ $name != fields-* ]] || continue
    OMP_NUM_THREADS=${OMP_NUM_THREADS:-$cores} "$bench" "$name" "${options[@]}" || status=1
  done
  for name in "${cases[@]}"; do
    case $name in
      cevec-load | cevec-save | fields-* | cshift | halo)
        on_ranks 2 1 "$bench" "$name" "${options[@]}" || status=1
        ;;
    esac
  done
  exit "$status"
}
