# These spend their time in the compiled parts or on small lattices, and -O1 compiles much sooner.
brief_options = get_option('optimization') == '3' ? ['optimization=1'] : []
examples = {}
foreach name : ['01_save_and_load', '02_solver_memory', '03_compress_and_deflate',
  '05_plaquette_and_force', '06_field_set']
  examples += {name: executable(name, name + '.cpp', build_by_default: false,
    dependencies: own_dep, override_options: brief_options)}
endforeach

if fft_name != 'none'
  examples += {'04_gene': executable('04_gene_rk4', '04_gene/main.cpp', build_by_default: false,
    dependencies: own_dep)}
endif

lapack = dependency('lapack', required: get_option('lapack'))
if lapack.found()
  examples += {'07_domain_wall': executable('07-domain-wall', '07_domain_wall/main.cpp',
    build_by_default: false, dependencies: [own_dep, lapack], override_options: library_options)}
endif
