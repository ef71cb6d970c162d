// The entry points for tables and point lists; see core/detail/compiled.hpp.
#pragma once

#include <latkit/io/tables/detail/call.hpp>
#include <latkit/io/tables/options.hpp>
#include <latkit/io/tables/survey.hpp>

namespace latkit::detail::tables {

io::Table load_table(Call const& call, io::TableLoadOptions const& options);
io::PointList load_points(Call const& call, io::TableLoadOptions const& options);
bool is_table_file(Call const& call);
io::TableSurvey survey(Call const& call, io::Verify verify);

Report save_table(Call const& call, io::Table const& table, io::TableSaveOptions const& options);
Report dump_table(Call const& call, io::Table const& table, io::TableSaveOptions const& options);
Report save_points(Call const& call, io::PointList const& list,
                   io::TableSaveOptions const& options);
std::unique_ptr<AnyArchiveWriter> start_archive(Call const& call,
                                                io::TableSaveOptions const& options);

}  // namespace latkit::detail::tables

#ifndef LATKIT_SEPARATE_COMPILATION
#include <latkit/io/tables/detail/calls.hpp>
#endif
