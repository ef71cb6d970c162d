c_inc = include_directories('.')

# In few units, since parsing the headers takes much of the time.
c_calls = static_library('latkit-c', 'eigen.cpp', 'codec.cpp', 'lattice.cpp', 'runtime.cpp',
  'cevec.cpp', 'eigenpacks.cpp', 'fields.cpp', 'field_files.cpp', 'gauge.cpp', 'tables.cpp',
  'amplitudes.cpp', 'contractions.cpp', dependencies: compile_dep, cpp_args: unity_args,
  override_options: ['unity=on', 'unity_size=6'], build_by_default: false)

if has_c_library
  # The Python module has no use for these. They are as fast at -O2.
  c_domains = static_library('latkit-c-domains', 'domains/domain.cpp', 'domains/halo.cpp',
    'domains/stencil.cpp', 'domains/reductions.cpp', 'domains/matrices.cpp', 'domains/fourier.cpp',
    'domains/checkpoint.cpp', dependencies: compile_dep, cpp_args: unity_args,
    override_options: library_options + ['unity=on', 'unity_size=7'], build_by_default: false)
  c_library = shared_library('latkit', link_whole: [c_calls, c_domains, latkit_library],
    dependencies: latkit_dep, version: meson.project_version(), install: true)
  install_headers('latkit.h', 'latkit_domains.h')
  # Programs need the C runtime that Debian's unpacked Kokkos may bring.
  c_link_args = kokkos_from == 'debian' ? debian_link_args : []
  c_dep = declare_dependency(link_with: c_library, include_directories: c_inc, dependencies: mpi,
    link_args: c_link_args)
  import('pkgconfig').generate(name: 'latkit-c', description: 'The C interface of latkit',
    libraries: ['-L${libdir}', '-llatkit', mpi, c_link_args])
endif
