// RELEASED_STRUCT, which holds an options or report struct to its released members.
#pragma once

#include "vocabulary.hpp"

namespace released {

inline void check_that(char const* member, bool has_released_default) {
  INFO(string(member));
  CHECK(has_released_default);
}

template <class T>
void check_default(char const* member, T const& value, std::type_identity_t<T> const& expected) {
  check_that(member, value == expected);
}

// Without an expected value, a member is empty, or a struct with its own released defaults.

template <class T>
void check_default(char const* member, T const& value) {
  if constexpr (requires { value.empty(); }) {
    check_that(member, value.empty());
  } else {
    check_that(member, !value);
  }
}

template <int N>
void check_default(char const* member, latkit::Coord<N> const& value) {
  for (int axis = 0; axis < N; ++axis) check_that(member, value[axis] == 0);
}

inline void check_default(char const* member, latkit::Boundary const& value) {
  check_that(member, value.kind() == latkit::Boundary::Kind::lattice);
}

inline void check_default(char const* member, latkit::PhaseTimes const& value) {
  for (latkit::Phase const phase : latkit::all_phases) {
    check_that(member, value[phase].bytes == 0 && value[phase].seconds == 0);
  }
}

template <class T, std::size_t Count>
void check_default(char const* member, std::array<T, Count> const& values) {
  for (T const& value : values) check_default(member, value);
}

/// Checks that `members` come first in `whole`, so that initialisers without names keep their
/// meaning. The types show a small member that was put into padding, and the addresses any other.
template <class Struct, class... Members>
void check_positions(Struct const& whole, Members const&... members) {
  auto end = reinterpret_cast<std::uintptr_t>(&whole);
  if constexpr (std::derived_from<Struct, latkit::Report> && !same_as<Struct, latkit::Report>) {
    static_assert(requires { Struct{latkit::Report(), members...}; });
    end += sizeof(latkit::Report);
  } else {
    static_assert(requires { Struct{members...}; });
  }
  std::array const starts{reinterpret_cast<std::uintptr_t>(&members)...};
  std::array const sizes{sizeof(Members)...};
  std::array const alignments{alignof(Members)...};
  for (std::size_t position = 0; position < starts.size(); ++position) {
    CAPTURE(position);
    CHECK(starts[position] - end < alignments[position]);
    end = starts[position] + sizes[position];
  }
}

}  // namespace released

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.

// RELEASED_EACH(F, (a), (b)) is F(a) F(b). A macro cannot call itself, so each step leaves the next
// for a later scan, and there are enough scans for 20 steps.
#define RELEASED_EACH(action, ...) RELEASED_SCAN_16(RELEASED_STEP(action, __VA_ARGS__))
#define RELEASED_STEP(action, first, ...) \
  action first __VA_OPT__(RELEASED_NEXT_STEP RELEASED_PARENTHESES(action, __VA_ARGS__))
#define RELEASED_NEXT_STEP() RELEASED_STEP
#define RELEASED_PARENTHESES ()
#define RELEASED_SCAN_16(...) \
  RELEASED_SCAN_4(RELEASED_SCAN_4(RELEASED_SCAN_4(RELEASED_SCAN_4(__VA_ARGS__))))
#define RELEASED_SCAN_4(...) RELEASED_SCAN(RELEASED_SCAN(RELEASED_SCAN(RELEASED_SCAN(__VA_ARGS__))))
#define RELEASED_SCAN(...) __VA_ARGS__

#define RELEASED_MEMBER(type, name, ...)              \
  static_assert(same_as<decltype(value.name), type>); \
  check_default(#name, value.name __VA_OPT__(, ) __VA_ARGS__);
#define RELEASED_DESIGNATOR(type, name, ...) .name = defaults.name,
#define RELEASED_ARGUMENT(type, name, ...) , named.name

/// Takes each member in the released order as (type, name, default), or as (type, name) if it
/// starts empty or as its own type does. Checks the types, the defaults, and initialisers with and
/// without names. Members that were added at the end pass.
#define RELEASED_STRUCT(Struct, ...)                                      \
  inline void check_default(char const* where, Struct const& value) {     \
    INFO(string(where));                                                  \
    RELEASED_EACH(RELEASED_MEMBER, __VA_ARGS__)                           \
  }                                                                       \
  TEST_CASE(#Struct* doctest::test_suite("released")) {                   \
    Struct const defaults{};                                              \
    check_default(#Struct, defaults);                                     \
    Struct const named{RELEASED_EACH(RELEASED_DESIGNATOR, __VA_ARGS__)};  \
    check_positions(named RELEASED_EACH(RELEASED_ARGUMENT, __VA_ARGS__)); \
  }                                                                       \
  static_assert(std::copyable<Struct>)

// NOLINTEND(bugprone-macro-parentheses)
