bench_sources = files('main.cpp', 'algebra.cpp', 'bricks.cpp', 'cevec.cpp', 'fields.cpp', 'fp16.cpp', 'gauge.cpp',
  'gene.cpp', 'plan.cpp', 'shifts.cpp', 'site_files.cpp')
