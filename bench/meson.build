bench_sources = files('main.cpp', 'cevec.cpp', 'fp16.cpp', 'plan.cpp')
