project('latkit', 'cpp',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release'],
)

cpp = meson.get_compiler('cpp')
fs = import('fs')

# Kokkos: the user's install, else the upstream release, else Debian's packages.

kokkos_from = get_option('kokkos')
kokkos_wanted = {'version': '>=4.4', 'required': false, 'include_type': 'system'}
backend = get_option('gpu')
on_gpu = backend in ['cuda', 'hip']
debian_prefix = meson.current_build_dir() / 'kokkos'

# Meson does not know the OpenMP versions of compilers that are newer than itself.
openmp = dependency('openmp', required: false)
if not openmp.found()
  openmp = declare_dependency(compile_args: '-fopenmp', link_args: '-fopenmp')
endif

if kokkos_from in ['auto', 'system']
  kokkos = dependency('kokkos', allow_fallback: false, kwargs: kokkos_wanted)
  if not kokkos.found()
    kokkos = dependency('Kokkos', method: 'cmake', modules: 'Kokkos::kokkos',
      allow_fallback: false, kwargs: kokkos_wanted)
  endif

  if kokkos.found()
    kokkos_from = 'system'
  elif kokkos_from == 'system'
    error('No Kokkos 4.4 or later is installed: add its prefix to CMAKE_PREFIX_PATH, or the',
      'folder of kokkos.pc to PKG_CONFIG_PATH.')
  elif on_gpu or get_option('wrap_mode') == 'nodownload'
    kokkos_from = 'wrap'
  elif fs.is_dir(debian_prefix) and not fs.is_dir('subprojects/kokkos')
    # A build folder keeps its Kokkos when the network comes back.
    kokkos_from = 'debian'
  else
    reachable = run_command('tools/scripts/wrap-reachable.sh', check: false).returncode() == 0
    kokkos_from = reachable ? 'wrap' : 'debian'
  endif
endif

if on_gpu and kokkos_from == 'debian'
  error('Debian\'s Kokkos has no GPU back end: use the wrap, or an installed Kokkos.')
endif

if kokkos_from == 'system'
  if on_gpu and not cpp.has_header_symbol('KokkosCore_config.h', 'KOKKOS_ENABLE_' + backend.to_upper(),
      prefix: '#define KOKKOS_MACROS_HPP', dependencies: kokkos)
    error(f'The installed Kokkos has no @backend@ back end: name another, or use -Dkokkos=wrap.')
  endif
  # Meson drops the compile flags of a CMake package, and its libdl, so they are added here.
  uses_openmp = cpp.has_header_symbol('KokkosCore_config.h', 'KOKKOS_ENABLE_OPENMP',
    prefix: '#define KOKKOS_MACROS_HPP', dependencies: kokkos)
  kokkos_deps = [kokkos, dependency('dl'), uses_openmp ? openmp : []]
elif kokkos_from == 'wrap'
  cmake = import('cmake')
  kokkos_options = cmake.subproject_options()
  kokkos_options.add_cmake_defines({
    'BUILD_TESTING': false,
    'CMAKE_CXX_STANDARD': 20,
    'CMAKE_POSITION_INDEPENDENT_CODE': true,
    'Kokkos_ENABLE_OPENMP': true,
  })
  if on_gpu
    # Kokkos's names for NVIDIA's architectures; AMD's are regular.
    families = {'70': 'VOLTA', '75': 'TURING', '80': 'AMPERE', '86': 'AMPERE', '89': 'ADA',
      '90': 'HOPPER', '100': 'BLACKWELL', '120': 'BLACKWELL'}
    arch = get_option('gpu_arch')
    number = arch.replace('sm_', '')
    if backend == 'hip' and arch.startswith('gfx')
      arch = 'AMD_' + arch.to_upper()
    elif backend == 'cuda' and number in families
      arch = families[number] + number
    else
      error(f'gpu_arch is "@arch@", which the wrap cannot build for @backend@; see docs/guide/gpus.md.')
    endif
    kokkos_options.add_cmake_defines({'Kokkos_ENABLE_' + backend.to_upper(): true,
      'Kokkos_ARCH_' + arch: true})
  endif
  kokkos_options.set_install(false)
  kokkos = cmake.subproject('kokkos', options: kokkos_options)
  kokkos_deps = [openmp, dependency('dl')]
  foreach part : ['core', 'containers', 'algorithms', 'simd']
    kokkos_deps += kokkos.dependency('kokkos' + part, include_type: 'system')
  endforeach
else
  debian = find_program('tools/scripts/debian-kokkos.sh')
  message('Taking Kokkos from Debian\'s packages, unpacked in', debian_prefix)
  unpacked = run_command(debian, debian_prefix, '--link-args', check: false)
  if unpacked.returncode() != 0
    error('Debian\'s Kokkos could not be unpacked. docs/reference/building.md has the other ways to get',
      'Kokkos.\n' + unpacked.stderr())
  endif
  debian_link_args = unpacked.stdout().strip().split('\n')
  kokkos_deps = [
    declare_dependency(compile_args: '-isystem' + debian_prefix / 'usr/include/kokkos',
      link_args: debian_link_args),
    openmp,
  ]
endif

kernel = '''
  #include <Kokkos_Core.hpp>
  int main() {
    Kokkos::ScopeGuard guard;
    Kokkos::View<int*> v("v", 1);
    Kokkos::parallel_for("probe", 1, KOKKOS_LAMBDA(int i) { v(i) = i; });
  }
'''
if kokkos_from == 'wrap'
  # Its libraries are not built yet, so nothing can link to them.
  generated = meson.current_build_dir() / (meson.is_subproject() ? '..' : 'subprojects')
  generated = generated / 'kokkos/__CMake_build'
  kernel_builds = cpp.compiles(kernel, name: 'a Kokkos kernel',
    args: ['-std=c++20', '-I' + generated, '-I' + generated / 'core/src'],
    include_directories: kokkos.include_directories('kokkoscore'),
    dependencies: openmp)
else
  kernel_builds = cpp.links(kernel, name: 'a Kokkos kernel', args: '-std=c++20',
    dependencies: kokkos_deps)
endif
if not kernel_builds
  error(f'A minimal kernel does not build with this compiler and this Kokkos (@kokkos_from@).',
    'Use the compiler that built Kokkos; a CUDA or HIP build also needs a native file from',
    'tools/native/ (see docs/guide/gpus.md). The compiler\'s message is in meson-log.txt.')
endif

# The library.

# A compiler wrapper such as mpicxx or Cray's CC brings its own MPI.
mpi_kind = get_option('mpi')
if mpi_kind != 'auto'
  mpi = dependency(mpi_kind == 'openmpi' ? 'ompi-c' : 'mpich', method: 'pkg-config',
    include_type: 'system')
elif cpp.has_function('MPI_Init', prefix: '#include <mpi.h>')
  mpi = declare_dependency()
else
  mpi = dependency('ompi-c', 'mpich', method: 'pkg-config', required: false, include_type: 'system')
  if not mpi.found()
    mpi = dependency('mpi', language: 'cpp', include_type: 'system')
  endif
endif

isal = dependency('libisal', required: get_option('isal'), include_type: 'system')
latkit_args = ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX']
# A cluster's module may only put xxHash on the compiler's search path. Its header is enough, except
# under nvcc on Arm.
xxhash = dependency('libxxhash', required: not cpp.has_header('xxhash.h'), include_type: 'system')
if not xxhash.found()
  xxhash = cpp.find_library('xxhash', required: false)
endif
other_deps = [mpi, xxhash, dependency('zlib', include_type: 'system'), dependency('threads')]
if isal.found()
  latkit_args += '-DLATKIT_HAVE_ISAL'
  other_deps += isal
endif

# Fourier transforms: FFTW on a CPU, and the vendor's library on a GPU.
fftw = [dependency('fftw3', required: get_option('fftw'), include_type: 'system'),
  dependency('fftw3f', required: get_option('fftw'), include_type: 'system')]
has_fftw = fftw[0].found() and fftw[1].found()
fft_name = has_fftw and not on_gpu ? 'FFTW' : 'none'
if has_fftw
  latkit_args += '-DLATKIT_HAVE_FFTW'
  other_deps += fftw
endif
if on_gpu
  vendor_fft = backend == 'cuda' ? 'cuFFT' : 'hipFFT'
  gpu_fft = cpp.find_library(vendor_fft.to_lower(), required: get_option('gpu_fft'),
    has_headers: backend == 'cuda' ? 'cufft.h' : 'hipfft/hipfft.h')
  if gpu_fft.found()
    fft_name = vendor_fft
    latkit_args += '-DLATKIT_HAVE_' + vendor_fft.to_upper()
    other_deps += gpu_fft
  endif
endif

latkit_dep = declare_dependency(include_directories: 'include', compile_args: latkit_args,
  dependencies: [kokkos_deps, other_deps])
meson.override_dependency('latkit', latkit_dep)
summary({'Kokkos': kokkos_from, 'CRC-32': isal.found() ? 'ISA-L' : 'zlib', 'FFT': fft_name})
install_subdir('include/latkit', install_dir: get_option('includedir'))

if meson.is_subproject()
  subdir_done()
endif

subdir('tools/package')

# The compiled parts. Each is a feature that is built if what it needs is found.

own_args = [
  '-DLATKIT_VERSION="@0@"'.format(meson.project_version()),
  '-Wall', '-Wextra', '-Wpedantic', '-Wshadow', '-Wconversion',
  '-Wno-sign-conversion', '-Wno-missing-field-initializers',
]
if get_option('fatal_warnings')
  own_args += '-Werror'
  # GCC's optimiser gives these, with false alarms that vary from one processor to the next.
  if cpp.get_id() == 'gcc'
    foreach name : ['maybe-uninitialized', 'array-bounds', 'stringop-overflow']
      own_args += '-Wno-error=' + name
    endforeach
  endif
endif
# Under sanitizers, any finding ends the program, and Views check their indices.
if get_option('b_sanitize') != 'none'
  own_args += ['-fno-sanitize-recover=all', '-DKOKKOS_ENABLE_DEBUG_BOUNDS_CHECK']
endif
if get_option('native')
  own_args += cpp.first_supported_argument('-march=native', '-mcpu=native')
elif not get_option('avx2').disabled() and '-march=' not in ' '.join(get_option('cpp_args'))
  # A login node's own instructions may be too new for the others, but every cluster has AVX2.
  has_avx2 = host_machine.cpu_family() == 'x86_64' and not meson.is_cross_build() and cpp.run(
    'int main() { return __builtin_cpu_supports("avx2") ? 0 : 1; }', name: 'AVX2').returncode() == 0
  if has_avx2 or get_option('avx2').enabled()
    own_args += ['-mavx2', '-mfma', '-mbmi2', '-mf16c', '-mlzcnt', '-mpclmul']
  endif
endif
own_args += cpp.get_supported_arguments('-fno-semantic-interposition')
# These units are large, and GCC would spend a tenth of its time on collecting garbage.
if cpp.get_id() == 'gcc' and not on_gpu
  own_args += ['-pipe', '--param=ggc-min-heapsize=1572864']
endif
if backend == 'emulated'
  own_args += '-DLATKIT_GPU_FORMS'
endif
header_only_dep = declare_dependency(compile_args: own_args, dependencies: latkit_dep)

# The heavy parts are compiled once. A program with flags of its own takes `latkit_source` instead.
latkit_source = files('tools/source.cpp')
separate_dep = declare_dependency(compile_args: '-DLATKIT_SEPARATE_COMPILATION',
  dependencies: header_only_dep)
# A static library would pass its link arguments on, and the Python package has its own.
compile_dep = separate_dep.partial_dependency(compile_args: true, includes: true)
# These parts are as fast at -O2, which compiles sooner.
library_options = get_option('optimization') == '3' ? ['optimization=2'] : []
# The HDF5 plug-in takes only the sections that it needs.
latkit_library = static_library('latkit-source', latkit_source, dependencies: compile_dep,
  cpp_args: cpp.get_supported_arguments('-ffunction-sections', '-fdata-sections'),
  override_options: library_options, build_by_default: false)
own_dep = declare_dependency(link_with: latkit_library, dependencies: separate_dep)

# Files that are compiled together parse Kokkos once, but must not warn of each other's names.
unity_args = ['-Wno-shadow'] + cpp.get_supported_arguments('-Wshadow=local', '-Wno-subobject-linkage')

tools_inc = include_directories('tools')

# Only a feature that was asked for falls back to the wraps. The Python package has the command.
for_cli = get_option('python').enabled() ? get_option('python') : get_option('cli')
cli11_dep = dependency('CLI11', required: for_cli, include_type: 'system')
json_dep = dependency('nlohmann_json', required: for_cli, include_type: 'system')
has_cli = cli11_dep.found() and json_dep.found()
program = {'dependencies': [own_dep, cli11_dep, json_dep], 'include_directories': tools_inc}

# Files that other programs wrote. Tests that need them are skipped where they are absent.
fixtures = get_option('fixtures')
if fixtures == ''
  fixtures = meson.project_source_root() / '..' / 'shared' / 'fixtures'
endif

if has_cli
  subdir('tools/cli')
  # Declared here, as is the benchmark, so that it lands at the top of the build folder.
  latkit_cli = executable('latkit', cli_main, link_with: cli_commands, install: true,
    override_options: ['optimization=0'], kwargs: program)
  install_man('tools/package/latkit.1')
endif

subdir('bindings')
subdir('examples')

# Before 1.7, Meson builds all tests for `meson install`.
tests_wanted = get_option('tests').disable_auto_if(meson.version().version_compare('<1.7'))
tests_wanted = tests_wanted.require(has_cli, error_message: 'they need the command line')
mpirun = find_program('mpirun.' + mpi_kind, 'mpirun', 'mpiexec', required: tests_wanted)
python = find_program('python3', required: tests_wanted)
# Debian's doctest has no pkg-config file, and finding its CMake package would require CMake.
doctest_dep = declare_dependency()
if not cpp.has_header('doctest/doctest.h')
  doctest_dep = dependency('doctest', required: tests_wanted, include_type: 'system')
endif
has_tests = mpirun.found() and python.found() and doctest_dep.found()
if has_tests
  subdir('tests')
endif

# Last, since Ninja starts units in this order, and the tests' take longest.
if has_cli
  subdir('bench')
  executable('latkit-bench', bench_sources, link_args: '-ldl', build_by_default: false,
    cpp_args: '-DLATKIT_VOLUMES="@0@"'.format(fixtures / 'volumes'), kwargs: program)
endif

summary({'command line': has_cli, 'C library': has_c_library, 'Python package': has_python_package,
  'HDF5 plug-in': has_hdf5_plugin, 'Fortran module': has_fortran_module, 'tests': has_tests}, bool_yn: true)
