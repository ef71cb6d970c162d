// Running a command of the latkit program, given as its words.
#include <call.hpp>
#include <cli/grammar.hpp>
#include <cli/json_text.hpp>

#include "ranks.hpp"

namespace latkit::python {

latkit_status run_words(Ranks const& ranks, std::vector<std::string> const& words,
                        std::string& json) {
  return c::call([&] {
    CLI::App app;
    cli::Arguments arguments;
    cli::define_commands(app, arguments);
    try {
      app.parse(std::vector(words.rbegin(), words.rend()));
    } catch (CLI::ParseError const& error) {
      c::refuse(error.what());
    }
    arguments.comm = ranks.comm;
    arguments.progress = c::progress_callback();
    cli::Outcome const outcome = cli::run_command(arguments);
    c::keep_notices(outcome.notices);
    json = cli::json_summary(arguments, outcome);
  });
}

}  // namespace latkit::python
