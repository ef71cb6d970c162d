// What latkit adds to the XML heads of a pair of packs, as further children that Hadrons passes
// over.
#pragma once

#include <latkit/io/detail/lime.hpp>
#include <string>

namespace latkit::detail::eigenpacks {

/// A hash of the basis. It is in both heads, and so shows whether the packs belong together.
inline constexpr char const* basis_tag = "latkitBasis";
/// How many of the modes have an eigenvalue, if not all do.
inline constexpr char const* count_tag = "latkitEigenvalues";

inline constexpr std::string_view head_end = "</eigenPackPar>";

inline std::string without_additions(std::string head) {
  for (char const* const tag : {basis_tag, count_tag}) {
    std::string const ours = xml_element(tag, xml_value(head, tag).value_or(""));
    if (auto const at = head.find(ours); at != std::string::npos) head.erase(at, ours.size());
  }
  return head;
}

/// `text` is empty, or has `head_end`.
inline std::string head_with(std::string const& text, std::string const& additions) {
  std::string head = text.empty()
                         ? concat(xml_prolog, "<eigenPackPar><operator/><solver/>", head_end)
                         : without_additions(text);
  return head.insert(head.rfind(head_end), additions);
}

}  // namespace latkit::detail::eigenpacks
