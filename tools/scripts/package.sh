# shellcheck shell=bash disable=SC2154  # common.sh sets the folders
# The command that uses latkit as others do: installed, as a wrap, and from a release archive.

run_consumer() { # FOLDER
  with_huge_pages ninja -C "$1"
  on_ranks 2 1 "$1/consumer" "$1/field.npy"
}

consume_with_meson() {
  PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig:${PKG_CONFIG_PATH:-} \
    meson setup "$scratch/meson" "$scratch/consumer"
  run_consumer "$scratch/meson"
}

consume_with_cmake() {
  cmake -G Ninja -S "$scratch/consumer" -B "$scratch/cmake" "-DCMAKE_PREFIX_PATH=$scratch/prefix"
  run_consumer "$scratch/cmake"
}

consume_with_wrap() {
  cp -r "$scratch/consumer" "$scratch/wrapping"
  mkdir "$scratch/wrapping/subprojects"
  printf '%s\n' '[wrap-git]' "url = file://$root" "revision = $(git -C "$root" rev-parse HEAD)" \
    '[provide]' 'dependency_names = latkit' >"$scratch/wrapping/subprojects/latkit.wrap"
  share_kokkos "$build" "$scratch/wrap/subprojects/latkit"
  meson setup "$scratch/wrap" "$scratch/wrapping" --force-fallback-for=latkit \
    "-Dlatkit:kokkos=${LATKIT_KOKKOS:-auto}"
  run_consumer "$scratch/wrap"
}

consume_with_archive() {
  rm -rf "$build/meson-dist"
  meson dist -C "$build" --no-tests --allow-dirty --formats gztar
  mkdir "$scratch/source"
  tar -xf "$build"/meson-dist/*.tar.gz -C "$scratch/source" --strip-components=1
  share_kokkos "$build" "$scratch/archive"
  meson setup "$scratch/archive" "$scratch/source" -Doptimization=0 "-Dkokkos=${LATKIT_KOKKOS:-auto}"
  with_huge_pages ninja -C "$scratch/archive" examples/02_solver_memory
  on_ranks 2 1 "$scratch/archive/examples/02_solver_memory"
}

# Nothing outside the scratch folder is written, so the prefix in latkit.pc is set to match.
install_into_scratch() {
  local staged
  meson install -C "$build" --no-rebuild --quiet --destdir "$scratch/staged"
  staged=$(dirname "$(find "$scratch/staged" -type d -name bin)")
  mv "$staged" "$scratch/prefix"
  mkdir -p "$scratch/prefix/lib/pkgconfig"
  sed "s|^prefix=.*|prefix=$scratch/prefix|" "$(find "$scratch/prefix" -name latkit.pc)" \
    >"$scratch/latkit.pc"
  mv "$scratch/latkit.pc" "$scratch/prefix/lib/pkgconfig"
  "$scratch/prefix/bin/latkit" --version
  [ -s "$scratch/prefix/share/man/man1/latkit.1" ]
}

dev_package() {
  local way status=0
  local -A jobs_by_way
  configure cmake git
  compile latkit
  export_mpi_env
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  install_into_scratch
  cp -r "$root/tests/package" "$scratch/consumer"
  for way in meson cmake wrap archive; do
    "consume_with_$way" >"$scratch/$way.log" 2>&1 &
    jobs_by_way[$way]=$!
  done
  for way in "${!jobs_by_way[@]}"; do
    if wait "${jobs_by_way[$way]}"; then
      say "$way: ok"
    else
      cat "$scratch/$way.log" >&2 && say "$way: FAILED" && status=1
    fi
  done
  exit "$status"
}
