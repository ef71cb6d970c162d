mpi_env = environment()
foreach line : fs.read('../tools/scripts/mpi.env').split('\n')
  # On a GPU, MPI keeps its own choice of transports, which may reach the GPU's memory.
  picks_transport = line.startswith('OMPI_MCA_btl') or line.startswith('OMPI_MCA_pml')
  if line != '' and not line.startswith('#') and not (on_gpu and picks_transport)
    mpi_env.set(line.split('=')[0], line.split('=')[1])
  endif
endforeach

golden_arg = '-DLATKIT_GOLDEN="@0@"'.format(meson.current_source_dir() / 'golden')

# The tests of all that has a GPU form.
device_sources = files(
  'main.cpp',
  'codec/fp16_test.cpp',
  'codec/brick_teams_test.cpp',
  'lattice/lattice_test.cpp',
  'lattice/layouts_test.cpp',
  'lattice/linear_test.cpp',
  'lattice/reductions_test.cpp',
  'lattice/selection_test.cpp',
  'lattice/walls_test.cpp',
  'plan/plan_test.cpp',
  'plan/shift_test.cpp',
  'stencil/fourier_test.cpp',
  'stencil/gene_step_test.cpp',
  'stencil/matrices_test.cpp',
  'stencil/stencil_test.cpp',
  'stencil/tuning_test.cpp',
  'gauge/gauge_test.cpp',
  'io/npy_test.cpp',
  'io/site_file_test.cpp',
  'io/bricks/files_test.cpp',
  'io/bricks/slab_writer_test.cpp',
  'io/gauge/files_test.cpp',
  'io/gauge/milc_openqcd_test.cpp',
  'eigen/algebra_test.cpp',
  'eigen/products_test.cpp',
  'eigen/contractions_test.cpp',
  'eigen/compress_test.cpp',
  'io/cevec/round_trip_test.cpp',
  'io/cevec/index_test.cpp',
  'io/cevec/faults_test.cpp',
  'io/cevec/forms_test.cpp',
  'io/cevec/fixtures_test.cpp',
  'io/cevec/main_job_test.cpp',
  'io/fields/round_trip_test.cpp',
  'io/fields/fixtures_test.cpp',
  'io/eigenpacks/sets_test.cpp',
  'io/field_files/round_trip_test.cpp',
  'io/field_files/fixtures_test.cpp',
  'io/tables/files_test.cpp',
  'io/every_call_test.cpp',
)
device_suites = ['lattice', 'reductions', 'walls', 'contractions', 'fourier',
  'plan', 'shift', 'stencil', 'matrices', 'tuning', 'gauge', 'gauge-fixtures', 'npy',
  'site-file', 'brick-files', 'gauge-files', 'algebra', 'products', 'compress', 'cevec', 'cevec-index',
  'cevec-faults', 'cevec-forms', 'fixtures', 'main-job', 'main-job-own', 'fields',
  'fields-fixtures', 'every-call', 'layouts', 'layouts-fixtures', 'tables', 'tables-fixtures',
  'eigenpacks', 'eigenpacks-fixtures', 'field-files', 'field-files-fixtures']

other_sources = files(
  'core/core_test.cpp',
  'core/phase_timer_test.cpp',
  'core/pipeline_test.cpp',
  'codec/bricks_test.cpp',
  'codec/brick_memory_test.cpp',
  'codec/brick_arrays_test.cpp',
  'codec/brick_models_test.cpp',
  'codec/chunks_test.cpp',
  'codec/brick_fast_test.cpp',
  'io/storage_test.cpp',
  'io/cevec/text_test.cpp',
  'io/fields/damage_test.cpp',
  'io/fields/crash_test.cpp',
  'scale/scale_test.cpp',
  'fuzz/replay_test.cpp',
  'io/gauge/verdicts_test.cpp',
  'careless_test.cpp',
  'io/cluster_test.cpp',
  'io/publication_test.cpp',
  'io/two_jobs_test.cpp',
  'io/eigenpacks/pair_faults_test.cpp',
  'io/fields/handles_test.cpp',
  'released/released_test.cpp',
)
other_suites = ['core', 'storage', 'fields-damage', 'fields-crash', 'fields-handles', 'scale',
  'gauge-verdicts', 'gauge-conversions', 'careless', 'cluster', 'publication', 'two-jobs',
  'eigenpacks-faults', 'released']

test_args = [golden_arg, '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS', '-D_GLIBCXX_ASSERTIONS', unity_args]
test_program = {'dependencies': [separate_dep, doctest_dep, json_dep], 'include_directories': tools_inc,
  'build_by_default': false}
# -Og compiles much faster. The compiled parts, the codec's own builds below and the examples cover
# the optimiser. A GPU's compiler takes far longer, and its machine has the cores for many small units.
quick_level = on_gpu ? '1' : 'g'
test_options = ['optimization=' + (get_option('b_coverage') ? '0' : quick_level), 'unity=on']

rank_env = {}
foreach ranks : [1, 2, 3, 4]
  env = mpi_env
  env.set('OMP_NUM_THREADS', ranks == 1 ? '2' : '1')
  # A spinning thread would keep its core from the other ranks and tests.
  env.set('OMP_WAIT_POLICY', 'passive')
  env.set('LATKIT_FIXTURES', fixtures)
  rank_env += {ranks.to_string(): env}
endforeach

# Long runs that `tools/dev test` leaves out unless asked; each also runs on other rank counts.
slow = ['eigenpacks-faults-2', 'eigenpacks-faults-3', 'eigenpacks-faults-4', 'every-call-3',
  'every-call-4', 'fields-crash-1', 'fields-crash-3', 'fields-crash-4', 'fields-damage-4', 'fields-4',
  'cluster-4', 'two-jobs-4', 'tuning-4', 'scale-64']

# The suite 'gpu' runs the GPU forms: on a GPU, or else on teams of CPU threads.
gpu_tests = executable('latkit-gpu-tests', latkit_source, device_sources,
  on_gpu ? ['codec/bricks_test.cpp', 'codec/brick_memory_test.cpp'] : [],
  cpp_args: [test_args, on_gpu ? [] : '-DLATKIT_GPU_FORMS'],
  override_options: test_options + ['unity_size=' + (on_gpu ? '2' : '21')], kwargs: test_program)

codec_suites = on_gpu ? ['codec', 'bricks'] : ['codec']
threads_by_ranks = on_gpu ? {'1': '2', '2': '2'} : {'1': '3', '2': '2', '3': '1', '4': '1'}
foreach ranks, threads : threads_by_ranks
  env = rank_env[ranks]
  env.set('OMP_NUM_THREADS', threads)
  # Messages are staged on the other rank counts.
  if ranks == '3'
    env.set('LATKIT_TRANSPORT', 'direct')
  endif
  # Some sync thousands of files, which takes minutes on a disk.
  if fs.is_dir('/dev/shm')
    env.set('TMPDIR', '/dev/shm')
  endif
  foreach suite : device_suites + (ranks == '1' ? codec_suites : [])
    # These sweep thousands of faults, and the forms do not differ in how ranks agree on one.
    if suite in ['every-call', 'cevec-faults'] and ranks.to_int() > (suite == 'every-call' ? 1 : 2)
      continue
    endif
    # Two ranks have messages and teams. Three have the other transport, which lies in the plans.
    tests_transport = ranks == '3' and suite in ['plan', 'shift', 'gauge', 'matrices', 'fourier', 'npy']
    is_slow = ranks != '2' and not tests_transport and suite not in codec_suites
    test(f'gpu-@suite@-@ranks@', mpirun, args: ['-n', ranks, gpu_tests, '--test-suite=' + suite],
      env: env, suite: is_slow ? ['gpu', 'slow'] : 'gpu', timeout: 300)
  endforeach
endforeach

if not on_gpu
  test('gpu-bricks-teams', gpu_tests, args: '--test-suite=bricks-teams', env: rank_env['1'],
    suite: 'gpu', timeout: 300)
endif

if backend != 'none'
  subdir_done()
endif

# The rest runs the CPU forms.
latkit_tests = executable('latkit-tests', device_sources, other_sources, link_with: latkit_library,
  cpp_args: test_args, override_options: test_options + ['unity_size=21'], kwargs: test_program)

foreach suite : ['codec', 'bricks', 'cevec-text', 'fuzz', 'large']
  test(suite, latkit_tests, args: '--test-suite=' + suite, env: rank_env['1'], timeout: 300)
endforeach

foreach ranks, env : rank_env
  # These sync thousands of files, which takes minutes on a disk. One run of 'fields' stays there.
  syncing = ['fields-damage', 'fields-crash', 'fields-fixtures', 'cevec-faults', 'every-call',
    'fields-handles', 'cluster', 'two-jobs', 'scale', ranks == '2' ? '' : 'fields']
  in_memory = env
  if fs.is_dir('/dev/shm')
    in_memory.set('TMPDIR', '/dev/shm')
  endif
  foreach suite : device_suites + other_suites
    name = f'@suite@-@ranks@'
    test(name, mpirun, args: ['-n', ranks, latkit_tests, '--test-suite=' + suite],
      env: suite in syncing ? in_memory : env, suite: name in slow ? 'slow' : [], timeout: 300)
  endforeach
  foreach name : ['02_solver_memory', '03_compress_and_deflate', '05_plaquette_and_force']
    test(f'@name@-@ranks@', mpirun, args: ['-n', ranks, examples[name]], env: env)
  endforeach
  test(f'06_field_set-@ranks@', mpirun, env: env,
    args: ['-n', ranks, examples['06_field_set'], meson.current_build_dir() / f'field-set-@ranks@'])
endforeach

foreach ranks : ['16', '64']
  test(f'scale-@ranks@', mpirun, args: ['-n', ranks, latkit_tests, '--test-suite=scale'],
    env: rank_env['2'], suite: f'scale-@ranks@' in slow ? 'slow' : [], timeout: 300)
endforeach

# It replaces operator new and switches stacks, which sanitizers do not allow.
if get_option('b_sanitize') == 'none'
  test('scale-counting', executable('counting', 'scale/counting.cpp', dependencies: own_dep,
    include_directories: tools_inc, override_options: ['optimization=1'], build_by_default: false),
    env: rank_env['2'], suite: 'slow', timeout: 300)
endif

# For tools/dev fuzz.
if cpp.get_id() == 'clang'
  executable('latkit-fuzz', 'fuzz/fuzzer.cpp', dependencies: header_only_dep,
    include_directories: tools_inc,
    cpp_args: [golden_arg, '-D_GLIBCXX_ASSERTIONS', '-fsanitize=fuzzer'],
    link_args: '-fsanitize=fuzzer', override_options: ['optimization=1'], build_by_default: false)
endif

codec_builds = {
  'scalar': ['-DLATKIT_NO_SIMD', '-march=native', '-ffp-contract=fast'],
  'baseline': [],
  'contracted': ['-march=native', '-ffp-contract=fast'],
  'fast-math': ['-march=native', '-ffast-math'],
}
foreach name, flags : codec_builds
  test('codec-' + name, executable('fp16-' + name, 'codec/fp16_flags.cpp', dependencies: latkit_dep,
    cpp_args: cpp.get_supported_arguments(flags), build_by_default: false))
endforeach

# It passes vectors that are wider than the processor's.
foreach name : ['scalar', 'baseline', 'contracted']
  test('simd-' + name, executable('simd-' + name, 'core/simd_flags.cpp', dependencies: latkit_dep,
    cpp_args: cpp.get_supported_arguments(codec_builds[name], '-Wno-psabi'), build_by_default: false),
    suite: name == 'scalar' ? [] : 'slow')
endforeach

foreach name : ['baseline', 'fast-math']
  flags = cpp.get_supported_arguments(codec_builds[name], name == 'baseline' ? '-ffp-contract=off' : [])
  test('bricks-' + name, executable('bricks-' + name, 'codec/bricks_flags.cpp', dependencies: latkit_dep,
    cpp_args: [flags, golden_arg], override_options: ['optimization=2'], build_by_default: false),
    env: rank_env['1'], suite: name == 'baseline' ? 'slow' : [])
endforeach

# All headers without separate compilation, in one program with the compiled parts.
mixed = executable('mixed-modes', 'package/main.cpp', cpp_args: ['-include', 'latkit/latkit.hpp'],
  dependencies: header_only_dep, link_whole: latkit_library, override_options: ['optimization=0'],
  build_by_default: false)
test('mixed-modes', mpirun, args: ['-n', '2', mixed, meson.current_build_dir() / 'mixed.npy'],
  env: rank_env['2'], suite: 'slow')

test('layers', python, args: files('layers_test.py'))
test('released-headers', python, args: files('released/headers_test.py'))
test('gpu-tools', python, args: [files('gpu_tools_test.py'), cpp.cmd_array()])

lifetime = executable('lifetime', 'core/lifetime.cpp', dependencies: own_dep,
  override_options: ['optimization=1'], build_by_default: false)
foreach group : ['Commands', 'Programs', 'RealSets']
  test('cli-' + group.to_lower(), python,
    args: [files('cli/cli_test.py'), mpirun.full_path(), latkit_cli, examples['01_save_and_load'],
      lifetime, group],
    env: rank_env['2'], timeout: 300)
endforeach
foreach group : ['FieldCommands', 'KilledWriters', 'RealFieldSets']
  test('cli-' + group.to_lower(), python,
    args: [files('cli/fields_test.py'), mpirun.full_path(), latkit_cli, latkit_tests, group],
    env: rank_env['2'], timeout: 300)
endforeach
foreach group : ['GaugeCommands', 'RealGaugeFiles']
  test('cli-' + group.to_lower(), python,
    args: [files('cli/gauge_test.py'), mpirun.full_path(), latkit_cli,
      examples['05_plaquette_and_force'], group],
    env: rank_env['2'], timeout: 300)
endforeach

cli_groups = {
  'field_files': ['FieldFileCommands', 'RealFieldFiles'],
  'vectors': ['Conversions', 'VectorFixtures'],
  'tables': ['TableCommands', 'RealTables'],
}
foreach script, groups : cli_groups
  foreach group : groups
    test('cli-' + group.to_lower(), python,
      args: [files(f'cli/@script@_test.py'), mpirun.full_path(), latkit_cli, group],
      env: rank_env['2'], timeout: 300)
  endforeach
endforeach

aliases = []
foreach name : ['flock', 'fcntl', 'fcntl64', 'pread', 'pread64', 'pwrite', 'pwrite64', 'fsync', 'close']
  aliases += '-Wl,--defsym=@0@=cluster_@1@'.format(name, name.replace('64', ''))
endforeach
cluster_fs = shared_module('cluster_fs', 'cli/cluster_fs.cpp', build_by_default: false, link_args: aliases,
  override_options: ['b_sanitize=none'])
foreach group : ['OnClusters', 'CarelessCommands']
  test('cli-' + group.to_lower(), python,
    args: [files('cli/safety_test.py'), mpirun.full_path(), latkit_cli, cluster_fs, group],
    env: rank_env['2'], timeout: 300)
endforeach

if '04_gene' in examples
  test('04_gene', python, env: rank_env['2'], timeout: 300,
    args: [files('cli/gene_test.py'), mpirun.full_path(), latkit_cli, examples['04_gene'], 'Gene'])
endif
if '07_domain_wall' in examples
  test('07_domain_wall', python, env: rank_env['2'], timeout: 300,
    args: [files('cli/solver_test.py'), mpirun.full_path(), latkit_cli, examples['07_domain_wall'],
      'Solver'])
endif

# Debian's NumPy belongs to its own Python, which need not be the first on PATH.
numpy_python = python
if run_command(python, '-c', 'import numpy', check: false).returncode() != 0
  numpy_python = find_program('/usr/bin/python3', 'python3')
endif
foreach group : ['BrickCommands', 'BrickTargets', 'BrickPipes', 'RealVolumes']
  test('cli-' + group.to_lower(), numpy_python,
    args: [files('cli/bricks_test.py'), mpirun.full_path(), latkit_cli, group],
    env: rank_env['2'], timeout: 300)
endforeach
test('cli-checkpointcommands', numpy_python, env: rank_env['2'], timeout: 300,
  args: [files('cli/checkpoints_test.py'), mpirun.full_path(), latkit_cli, 'CheckpointCommands'])
test('numpy-decoder', numpy_python, env: rank_env['2'], timeout: 300,
  args: [files('numpy_decoder_test.py'), mpirun.full_path(), latkit_cli, 'NumpyDecoder'])
