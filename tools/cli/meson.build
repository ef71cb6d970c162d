# Compressing and expanding eigenvectors computes, and so is optimised.
cli_kernels = static_library('latkit-conversion', 'vector_conversion.cpp', dependencies: compile_dep,
  override_options: library_options)

# The other commands only call the library and print, so they are not optimised. The Python package
# takes its reports from them.
cli_commands = static_library('latkit-commands', 'dispatch.cpp', 'brick_commands.cpp',
  'cevec_commands.cpp', 'field_file_commands.cpp', 'fields_commands.cpp', 'gauge_commands.cpp',
  'table_commands.cpp', 'vector_commands.cpp', 'checkpoint_commands.cpp',
  cpp_args: unity_args, link_whole: cli_kernels,
  dependencies: [compile_dep, cli11_dep, json_dep], include_directories: tools_inc,
  override_options: ['optimization=0', 'unity=on', 'unity_size=12'])
cli_main = files('main.cpp')
