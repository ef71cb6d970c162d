bench_sources = files('main.cpp', 'algebra.cpp', 'bricks.cpp', 'cevec.cpp', 'contractions.cpp',
  'fields.cpp', 'fp16.cpp', 'gauge.cpp',
  'gene.cpp', 'matrices.cpp', 'plan.cpp', 'shifts.cpp', 'site_files.cpp')
if fft_name != 'none'
  bench_sources += files('gene_step.cpp')
endif

# For python_calls.py.
shared_module('cpp-calls', 'cpp_calls.cpp', build_by_default: false, kwargs: program)
