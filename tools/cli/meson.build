cli_sources = files('main.cpp', 'cevec_commands.cpp')
