c_inc = include_directories('.')

# In few units, since parsing the headers takes much of the time.
c_calls = static_library('latkit-c', 'eigen.cpp', 'codec.cpp', 'lattice.cpp', 'runtime.cpp',
  'cevec.cpp', 'eigenpacks.cpp', 'fields.cpp', 'field_files.cpp', 'gauge.cpp', 'tables.cpp',
  'amplitudes.cpp', 'contractions.cpp', dependencies: compile_dep, cpp_args: unity_args,
  override_options: ['unity=on', 'unity_size=6'], build_by_default: false)

if has_c_library
  c_library = shared_library('latkit', link_whole: [c_calls, latkit_library],
    dependencies: latkit_dep, version: meson.project_version(), install: true)
  install_headers('latkit.h')
  # Programs need the C runtime that Debian's unpacked Kokkos may bring.
  c_link_args = kokkos_from == 'debian' ? debian_link_args : []
  c_dep = declare_dependency(link_with: c_library, include_directories: c_inc, dependencies: mpi,
    link_args: c_link_args)
  import('pkgconfig').generate(name: 'latkit-c', description: 'The C interface of latkit',
    libraries: ['-L${libdir}', '-llatkit', mpi, c_link_args])
endif
