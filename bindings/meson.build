# A shared library cannot hold a static Kokkos that was built without -fPIC.
can_share = kokkos_from != 'system' or cpp.links(kernel, name: 'a Kokkos kernel in a shared library',
  args: ['-std=c++20', '-fPIC', '-shared'], dependencies: kokkos_deps)
not_shareable = 'build Kokkos with CMAKE_POSITION_INDEPENDENT_CODE=ON'
has_c_library = get_option('liblatkit').require(can_share, error_message: not_shareable).allowed()
python_wanted = get_option('python').require(can_share, error_message: not_shareable)

subdir('c')
subdir('hdf5')
subdir('fortran')
subdir('python')
