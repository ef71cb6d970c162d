bench_sources = files('main.cpp', 'algebra.cpp', 'bricks.cpp', 'cevec.cpp', 'contractions.cpp',
  'fields.cpp', 'fp16.cpp', 'gauge.cpp',
  'gene.cpp', 'matrices.cpp', 'plan.cpp', 'shifts.cpp', 'site_files.cpp')

# For python_calls.py.
shared_module('cpp-calls', 'cpp_calls.cpp', build_by_default: false, kwargs: program)
