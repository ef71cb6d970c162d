# The linker keeps only what the filter reaches of the compiled parts.
hdf5_link_args = ['-Wl,--gc-sections', '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map']
hdf5_wanted = get_option('hdf5').require(can_share, error_message: not_shareable)
has_hdf5_plugin = hdf5_wanted.require(cpp.has_link_argument('-Wl,--gc-sections'),
  error_message: 'it needs a linker with --gc-sections').allowed()
if not has_hdf5_plugin
  subdir_done()
endif

hdf5_filter = static_library('latkit-filter', 'filter.cpp', kokkos_from == 'debian' ? 'without_kokkos.cpp' : [],
  dependencies: compile_dep, override_options: ['optimization=1', 'unity=on'], build_by_default: false)
hdf5_linking = {'link_whole': hdf5_filter, 'link_with': latkit_library, 'link_args': hdf5_link_args,
  'link_depends': files('exports.map'), 'install': true,
  'dependencies': [mpi, xxhash, dependency('threads'), dependency('dl'),
    kokkos_from == 'debian' ? [] : kokkos_deps]}
hdf5_plugin = shared_library('latkit-hdf5', install_dir: get_option('libdir') / 'hdf5/plugins',
  kwargs: hdf5_linking)
install_headers('latkit_hdf5.h')
