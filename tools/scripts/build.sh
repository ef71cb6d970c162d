# shellcheck shell=bash disable=SC2154  # common.sh sets the folders
# Configuring and compiling. All output goes to standard error, to keep `bench --json` clean.

# For a build folder that is new. An install has neither of these unless it asks.
own_options=(-Dnative=true -Dfatal_warnings=true)
first_options=()

# Moves to a build folder beside the usual one, with which it shares Debian's Kokkos.
use_other_build() { # NAME MESON_OPTION...
  local usual=$build
  build=$usual-$1 first_options=("${@:2}")
  share_kokkos "$usual" "$build"
}

share_kokkos() { # FROM TO
  mkdir -p "$2"
  [ ! -d "$1/kokkos" ] || [ -e "$2/kokkos" ] || ln -s "$1/kokkos" "$2/kokkos"
}

# The instruction sets that -march=native turns on here.
cpu_signature() {
  { "${CXX:-c++}" -march=native -dM -E -x c++ /dev/null 2>/dev/null || uname -m; } | sort | cksum
}

# Succeeds if the build folder recorded another value under NAME.
differs() { # NAME VALUE
  [ -f "$build/dev-$1" ] && [ "$(<"$build/dev-$1")" != "$2" ]
}

has_options() { # -DNAME=VALUE...
  local option
  for option; do
    option=${option#-D}
    grep -qx "${option/=/ = }" "$build/meson-private/cmd_line.txt" || return
  done
}

# A caller that sets $without_tests leaves them as they are, since an older Meson would compile
# them for `meson install`.
# shellcheck disable=SC2120  # other files pass packages
configure() { # [PACKAGE...]
  local cpu options=()
  case ${LATKIT_KOKKOS:-} in
    '') ;;
    auto | system | wrap | debian) options=("-Dkokkos=$LATKIT_KOKKOS") ;;
    *) die "LATKIT_KOKKOS is '$LATKIT_KOKKOS'; it can be system, wrap or debian" ;;
  esac
  [ -n "${without_tests:-}" ] || options+=(-Dtests=enabled)
  need_build_tools "$@"
  cpu=$(cpu_signature)

  if differs place "$root:$build"; then
    say "the checkout or the build folder has moved: configuring anew"
    rm -rf "$build/build.ninja" "$build/meson-private" "$build/.ninja_log" "$build/.ninja_deps"
  fi
  if [ ! -f "$build/build.ninja" ]; then
    meson setup "${own_options[@]}" "${options[@]}" "${first_options[@]}" "$build" "$root"
  elif differs cpu "$cpu"; then
    say "the build folder was made on another CPU: rebuilding"
    ninja -C "$build" -t clean
    meson setup --reconfigure "${options[@]}" "$build" "$root"
  elif ! has_options "${options[@]}"; then
    meson setup --reconfigure "${options[@]}" "$build" "$root"
  else
    ninja -C "$build" build.ninja | sed '/^ninja: \(Entering\|no work\)/d'
  fi
  echo "$cpu" >"$build/dev-cpu"
  echo "$root:$build" >"$build/dev-place"
} >&2

# Huge pages spare a compiler most of its page faults, which can be a third of its time.
with_huge_pages() { # COMMAND...
  GLIBC_TUNABLES=glibc.malloc.hugetlb=1 "$@"
}

compile() { # TARGET...
  with_huge_pages ninja -C "$build" -j "$jobs" "$@" >&2
}

dev_setup() {
  without_tests=1 configure
}

dev_build() {
  without_tests=1 configure
  compile all latkit-bench
}
