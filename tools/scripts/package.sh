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

# From a clone, with a Kokkos of the consumer's own.
consume_with_fetchcontent() {
  cmake -G Ninja -S "$scratch/consumer" -B "$scratch/fetching" "-DCMAKE_PREFIX_PATH=$build/kokkos/usr" \
    "-DLATKIT_REPOSITORY=file://$root" "-DLATKIT_COMMIT=$(git -C "$root" rev-parse HEAD)" \
    "-DCMAKE_EXE_LINKER_FLAGS=$(debian_link_flags)"
  run_consumer "$scratch/fetching"
}

# Its CMake package does not know the C runtime that is unpacked beside it.
debian_link_flags() {
  [ ! -d "$build/kokkos" ] || "$scripts/debian-kokkos.sh" "$build/kokkos" --link-args | xargs
}

consume_with_c() {
  local flags
  read -ra flags < <(PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig pkg-config --cflags --libs latkit-c)
  run_c_consumers "${flags[@]}" "-Wl,-rpath,$(dirname "$(find "$scratch/prefix" -name liblatkit.so)")"
}

run_c_consumers() { # COMPILER FLAG...
  local flags=("$@") ranks page program
  "${CC:-cc}" -std=c11 -Wall -Wextra -Wpedantic -Wshadow -Werror "$root/tests/package/consumer.c" \
    "${flags[@]}" -lm -o "$scratch/c-consumer"
  "${CC:-cc}" -std=c11 -Wall -Wextra -Wpedantic -Wshadow -Werror "$root/tests/package/domains.c" \
    "${flags[@]}" -lm -o "$scratch/c-domains"
  for page in c c-arrays; do
    guide_code c "$page" | "${CC:-cc}" -std=c11 -Wall -Werror -x c - "${flags[@]}" -o "$scratch/c-guide"
  done
  for program in c-consumer c-domains; do
    for ranks in 1 2 3 4; do on_ranks "$ranks" 1 "$scratch/$program" "$scratch"; done
    # Host memory then takes the way of a build for GPUs.
    LATKIT_TRANSPORT=staged on_ranks 2 1 "$scratch/$program" "$scratch"
  done
}

guide_code() { # LANGUAGE PAGE
  sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$root/docs/guide/$2.md"
}

consume_with_fortran() {
  local flags
  read -ra flags < <(PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig pkg-config --cflags --libs latkit-fortran)
  run_fortran_consumers "${flags[@]}" "-Wl,-rpath,$(dirname "$(find "$scratch/prefix" -name liblatkit.so)")"
  cmake -G Ninja -S "$scratch/consumer/fortran" -B "$scratch/fortran-cmake" "-DCMAKE_PREFIX_PATH=$scratch/prefix"
  ninja -C "$scratch/fortran-cmake"
  on_ranks 2 1 "$scratch/fortran-cmake/consumer" "$scratch"
}

run_fortran_consumers() { # COMPILER FLAG...
  local folder=$scratch/fortran ranks source
  mkdir "$folder"
  guide_code fortran fortran >"$folder/guide.f90"
  for source in "$folder/guide.f90" "$root/tests/package/fortran/consumer.f90" "$root/examples/09_fortran_step.f90"; do
    mpifort -std=f2018 -Wall -Wextra -Wpedantic -Wimplicit-interface -Werror -fcheck=bounds "-J$folder" \
      "$source" "$@" -o "$folder/$(basename "$source" .f90)"
  done
  for ranks in 1 2 3 4; do
    on_ranks "$ranks" 1 "$folder/consumer" "$folder"
    on_ranks "$ranks" 1 "$folder/09_fortran_step" "$folder/step.npy"
  done
}

# With nothing but the core's dependencies, as on a cluster.
consume_with_headers_alone() { # [PREFIX]
  local prefix=${1:-$scratch/bare-prefix}
  share_kokkos "$build" "$scratch/bare"
  meson setup "$scratch/bare" "$root" -Dauto_features=disabled "--prefix=$prefix" --libdir=lib \
    "-Dkokkos=${LATKIT_KOKKOS:-auto}"
  meson install -C "$scratch/bare" --quiet
  diff -r "$root/include/latkit" "$prefix/include/latkit"
  [ ! -e "$prefix/bin" ]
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
  if grep -qE -e '-Werror|-march=native' "$scratch/archive/compile_commands.json"; then
    die "an install has -Werror or -march=native without asking"
  fi
  with_huge_pages ninja -C "$scratch/archive" examples/02_solver_memory
  on_ranks 2 1 "$scratch/archive/examples/02_solver_memory"
}

# Nothing outside the scratch folder is written, so the prefix in the .pc files is set to match.
install_into_scratch() {
  local staged name
  meson install -C "$build" --no-rebuild --quiet --destdir "$scratch/staged"
  staged=$(dirname "$(find "$scratch/staged" -type d -name bin)")
  mv "$staged" "$scratch/prefix"
  mkdir -p "$scratch/prefix/lib/pkgconfig"
  for name in latkit.pc latkit-c.pc latkit-fortran.pc; do
    sed "s|^prefix=.*|prefix=$scratch/prefix|" "$(find "$scratch/prefix" -name "$name")" >"$scratch/$name"
    mv "$scratch/$name" "$scratch/prefix/lib/pkgconfig"
  done
  "$scratch/prefix/bin/latkit" --version
  [ -s "$scratch/prefix/share/man/man1/latkit.1" ]
}

dev_package() { # [--quick]
  local way ways=(meson cmake fetchcontent) status=0
  local -A jobs_by_way
  [ "${1:---quick}" = --quick ] || usage_error "package takes --quick alone"
  [ $# != 0 ] || need gfortran
  configure cmake git
  export_mpi_env
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  if [ $# = 0 ]; then
    ways+=(wrap archive c fortran headers_alone)
    meson configure "$build" -Dfortran=enabled >&2
    compile all
    install_into_scratch
  else
    consume_with_headers_alone "$scratch/prefix" >&2
  fi
  cp -r "$root/tests/package" "$scratch/consumer"
  for way in "${ways[@]}"; do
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
