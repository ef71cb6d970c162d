// Noticing a marker for missing data that the caller has not declared, and that swells the range.
#pragma once

#include <latkit/codec/bricks/detail/passes.hpp>
#include <latkit/core/detail/concat.hpp>

namespace latkit::detail::bricks {

/// Adds a notice if the value of the largest magnitude lies far from all others.
inline void note_lone_extreme(Passes& passes, StreamHeader header, PassResult::Group const& all,
                              std::vector<std::string>& notices) {
  Settings& settings = header.settings;
  // The search declares it as the fill value, of which there is only one.
  if (settings.has_fill) return;
  auto const word_of = [&](int64_t key) -> int64_t {
    if (settings.word_bytes() == 4) return Format<int32_t>::key(static_cast<int32_t>(key));
    int64_t const real = Format<int64_t>::key(key);
    return settings.is_mapped() ? settings.word_from_real(real, false) : real;
  };
  settings.has_fill = true;
  settings.fill = word_of(~all.lowest > all.highest ? all.lowest : all.highest);
  Magnitude const width = ValueRange::of(settings, all.lowest, all.highest).width;
  auto const width_of = [&](PassResult const& rest) {
    return ValueRange::of(settings, rest.groups[0].lowest, rest.groups[0].highest).width;
  };
  constexpr int gap_bits = 6;
  auto const is_narrow = [&](Magnitude const& rest) {
    return rest.is_zero() || rest.exponent < width.exponent - gap_bits;
  };
  // One brick rules most arrays out.
  std::array const middle{header.grid().size() / 2};
  if (!is_narrow(width_of(passes.over_listed(Task::range, header, middle)))) return;
  Magnitude const rest = width_of(passes.over_all(Task::range, header));
  if (rest.is_zero() || !is_narrow(rest)) return;
  std::string const marker = header.fill_text();
  notices.push_back(concat("the value ", marker, " lies far from all others, whose range is ",
                           format_number(rest.value(), std::chars_format::general, 3),
                           ", and so sets the size of the errors; if it marks "
                           "missing data, give it as the fill value (--fill ",
                           marker, ")"));
}

}  // namespace latkit::detail::bricks
