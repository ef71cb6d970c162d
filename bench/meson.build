bench_sources = files('main.cpp', 'algebra.cpp', 'cevec.cpp', 'fp16.cpp', 'plan.cpp')
