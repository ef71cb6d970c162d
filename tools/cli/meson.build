cli_sources = files('main.cpp', 'brick_commands.cpp', 'cevec_commands.cpp', 'fields_commands.cpp', 'gauge_commands.cpp')
