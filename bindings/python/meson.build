has_python_package = false
python_wanted = python_wanted.require(has_cli)
interpreter = import('python').find_installation(pure: false, required: python_wanted)
if not interpreter.found()
  subdir_done()
endif
python_dep = interpreter.dependency(required: python_wanted, include_type: 'system')
nanobind = run_command(interpreter, '-c', 'import nanobind; print(nanobind.source_dir())',
  check: false)
has_python_package = python_wanted.require(python_dep.found() and nanobind.returncode() == 0,
  error_message: 'install nanobind for this Python').allowed()
if not has_python_package
  subdir_done()
endif

nanobind_sources = nanobind.stdout().strip()
nanobind_dep = declare_dependency(dependencies: python_dep, compile_args: [
  '-isystem' + nanobind_sources / '../include',
  '-isystem' + nanobind_sources / '../ext/robin_map/include',
])
nanobind_library = static_library('nanobind', nanobind_sources / 'nb_combined.cpp',
  dependencies: nanobind_dep, cpp_args: '-fno-strict-aliasing', gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=1'])

package = interpreter.get_install_dir() / 'latkit'
# The build folder does not outlive pip, so Debian's Kokkos goes into the package.
package_link_args = []
package_rpath = ''
if kokkos_from == 'debian'
  foreach library : run_command(debian, debian_prefix, '--libraries', check: true).stdout().strip().split('\n')
    fs.copyfile(library, install: true, install_dir: package / '_libraries',
      install_tag: 'python-runtime')
  endforeach
  foreach argument : debian_link_args
    if not argument.startswith('-Wl,-rpath') and not argument.startswith('-Wl,--dynamic-linker')
      package_link_args += argument
    endif
  endforeach
  package_rpath = '$ORIGIN/_libraries'
endif
package_deps = [other_deps, kokkos_from == 'debian' ? openmp : kokkos_deps, compile_dep]
in_package = {'link_args': package_link_args, 'include_directories': [c_inc, tools_inc],
  'build_rpath': package_rpath, 'install_rpath': package_rpath,
  'install': true, 'install_dir': package, 'install_tag': 'python-runtime'}

ranks_library = static_library('latkit-ranks', 'ranks.cpp', include_directories: [c_inc, tools_inc],
  dependencies: [compile_dep, json_dep], override_options: ['optimization=1'])

words_library = static_library('latkit-words', 'commands.cpp', include_directories: [c_inc, tools_inc],
  dependencies: [compile_dep, cli11_dep, json_dep], override_options: ['optimization=0'])

# Of each inline function the linker keeps the first copy, so the optimised libraries lead.
interpreter.extension_module('_core', 'module.cpp', 'arrays.cpp', 'codec.cpp', 'formats.cpp', 'contractions.cpp',
  'eigenpacks.cpp', 'field_files.cpp', 'tables.cpp', link_with: nanobind_library,
  link_whole: [c_calls, latkit_library, ranks_library, cli_commands, words_library],
  dependencies: [package_deps, nanobind_dep], cpp_args: unity_args, gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=1', 'unity=on', 'unity_size=8'], kwargs: in_package)

executable('latkit-program', objects: latkit_cli.extract_all_objects(recursive: false),
  link_with: [cli_commands, latkit_library], dependencies: package_deps, kwargs: in_package)

if has_hdf5_plugin
  shared_library('latkit-bricks', install_dir: package / '_hdf5_plugin',
    install_tag: 'python-runtime', kwargs: hdf5_linking)
endif

interpreter.install_sources('_latkit_launch.py')
install_subdir('latkit', install_dir: interpreter.get_install_dir(), install_tag: 'python-runtime',
  exclude_directories: '__pycache__')
