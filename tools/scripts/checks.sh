# shellcheck shell=bash disable=SC2154  # common.sh sets the folders
# The commands that read the sources and run nothing: format, lint, reference, headers and gpu-check.

clang_format() { # OPTION...
  find "$root"/{include,bindings,tests,bench,examples,tools} -regex '.*\.[ch]\(pp\)?' -print0 |
    xargs -0 clang-format-19 "$@"
}

check_scripts() {
  grep -rlIZE '^(#!.*[ /](ba)?sh$|# shellcheck shell=)' "$root"/{.ci,tests,bench,examples,tools} |
    xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR
}

python_tools=(ruff==0.8.6 mypy==1.14.1 numpy==2.2.6 nanobind==2.9.2)

# The units of the Python module need nanobind's headers too.
get_python_tools() {
  local tools=$build/python-tools
  [ ! -d "$tools/nanobind" ] || return 0
  rm -rf "$tools" "$tools.part"
  python3 -m pip install --quiet --target "$tools.part" "${python_tools[@]}"
  mv "$tools.part" "$tools"
}

check_python() {
  local tools=$build/python-tools
  "$tools/bin/ruff" check --quiet --no-cache "$root" &&
    PYTHONPATH=$tools python3 -m mypy --strict --no-error-summary --cache-dir "$build/mypy-cache" \
      "$root"/tools/{gpu,reference,scripts}/*.py "$root"/bench/*.py "$root"/tests/numpy_decoder \
      "$root"/bindings/python/{latkit,*.py}
}

# One queue for all checks, so that no core waits for the longest unit of each. The caller may
# give a pattern for some in $left_out.
check_units() { # tidy|cuda|hip|budgets|codec-budgets...
  local check unit
  for check; do
    python3 "$scripts/write_units.py" "$root" "$build" "$build/units/$check" |
      while IFS= read -r -d '' unit; do
        [[ $check != *budgets ]] || [[ $unit == */programs.cpp ]] || continue
        [ "$check" = tidy ] || [[ $unit != */python.cpp ]] || continue
        [[ $unit =~ ${left_out:-^$} ]] || printf '%s\0' "$check" "$build/kokkos" "$unit"
      done || exit
  done | xargs -0 -r -n 3 -P "$jobs" "$scripts/check-unit.sh"
}

check_docs() {
  local folder=$build/units/docs flags
  python3 "$scripts/write_units.py" "$root" "$build" "$folder" >/dev/null || return
  python3 "$scripts/docs_code.py" "$root/README.md" "$root"/docs/*/*.md >"$folder/docs.cpp" || return
  mapfile -t flags < <(grep -v '^-W' "$folder/programs.flags")
  # This unit uses most of the library, so it also shows that int64_t may be long long.
  with_huge_pages "${CXX:-c++}" -std=c++20 -fopenmp -fsyntax-only "${flags[@]}" \
    -include "$root/tests/support/long_long_int64.hpp" "$folder/docs.cpp"
}

dev_headers() {
  configure clang-22 libomp-22-dev
  python3 "$scripts/check_headers.py" "$build" "$jobs" g++ clang++-22
}

dev_reference() {
  local folder=$build/reference status=0
  need doxygen python3
  rm -rf "$folder"
  mkdir -p "$folder"
  (cd "$root" && LATKIT_REFERENCE=$folder doxygen tools/reference/Doxyfile) || status=1
  python3 "$root/tools/reference/check_reference.py" "$folder/xml" || status=1
  say "the reference is $folder/html/index.html"
  return "$status"
}

dev_format() {
  need clang-format-19
  clang_format -i
}

dev_lint() {
  local docs failed=()
  configure clang-format-19 clang-tidy-22 clang-22 libomp-22-dev shellcheck python3-pip python3-dev
  get_python_tools
  check_docs &
  docs=$!
  clang_format --dry-run --Werror || failed+=("clang-format (run tools/dev format)")
  check_scripts || failed+=(shellcheck)
  check_python || failed+=("ruff or mypy")
  check_units tidy || failed+=(clang-tidy)
  wait "$docs" || failed+=("the code in the docs")
  [ ${#failed[@]} = 0 ] || die "lint failed: ${failed[*]}"
}

dev_gpu_check() { # [--quick|--no-tests] [cuda|hip|budgets|codec-budgets]...
  local backend left_out ready=() status=0
  [ "${1:-}" != --quick ] || { left_out='/cuda/tests\.cpp$' && shift; }
  [ "${1:-}" != --no-tests ] || { left_out='/tests\.cpp$' && shift; }
  [ $# != 0 ] || set -- cuda hip budgets codec-budgets
  for backend; do
    [[ $backend =~ ^(cuda|hip|budgets|codec-budgets)$ ]] ||
      usage_error "gpu-check takes cuda, hip, budgets or codec-budgets, not $backend"
  done
  configure
  for backend; do
    if [ "$backend" != hip ]; then
      PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
      if ! have nvcc; then
        say "the CUDA check needs nvcc (CUDA 12.2 or later) on PATH or under CUDA_HOME"
        status=1
        continue
      fi
      "$scripts/debian-kokkos.sh" "$build/kokkos"
    else
      need clang-22 libomp-22-dev
      "$scripts/debian-kokkos.sh" "$build/kokkos" --hip
    fi
    ready+=("$backend")
  done
  check_units "${ready[@]}" || status=1
  exit "$status"
}
