examples = {}
foreach name : ['01_save_and_load', '02_solver_memory', '03_compress_and_deflate',
  '06_field_set']
  examples += {name: executable(name, name + '.cpp', dependencies: own_dep, build_by_default: false)}
endforeach
