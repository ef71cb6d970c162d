fortran_wanted = get_option('fortran').require(has_c_library, error_message: 'it needs liblatkit')
has_fortran_module = fortran_wanted.allowed() and add_languages('fortran', native: false,
  required: fortran_wanted)
if not has_fortran_module
  subdir_done()
endif

fortran_compiler = meson.get_compiler('fortran')
has_fortran_module = fortran_wanted.require(fortran_compiler.compiles('''
  subroutine probe(array)
    real, pointer, intent(in) :: array(..)
    character(4) :: cause = 'rank'
    if (rank(array) < 1) error stop cause
  end subroutine probe
''', name: 'Fortran 2018'), error_message: 'it needs a compiler for Fortran 2018').allowed()
if not has_fortran_module
  subdir_done()
endif

fortran_args = []
if fortran_compiler.get_id() == 'gcc'
  fortran_args += ['-std=f2018', '-Wall', '-Wextra', '-Wpedantic', '-Wimplicit-interface']
  fortran_args += get_option('fatal_warnings') ? ['-Werror'] : []
endif
fortran_sources = files('calls.f90', 'checkpoints.f90', 'domains.f90', 'halos.f90', 'latkit.f90',
  'linear_algebra.f90', 'reductions.f90', 'stencils.f90', 'transforms.f90')
fortran_library = shared_library('latkit-fortran', fortran_sources, fortran_args: fortran_args,
  link_with: c_library, link_language: 'fortran', version: meson.project_version(),
  install: true, install_rpath: '$ORIGIN')

# Only the compiler that wrote them reads .mod files, so the sources lie beside them for others.
module_folder = get_option('libdir') / 'latkit' / 'fortran'
install_data(fortran_sources, install_dir: module_folder, install_tag: 'devel')
meson.add_install_script('install-modules.sh', fortran_library.full_path() + '.p', module_folder,
  install_tag: 'devel')
import('pkgconfig').generate(name: 'latkit-fortran', description: 'The Fortran module of latkit',
  libraries: ['-L${libdir}', '-llatkit-fortran', '-llatkit', c_link_args],
  extra_cflags: '-I${libdir}/latkit/fortran')
