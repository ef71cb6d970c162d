// The calls on whole sets, once their types are erased.
#pragma once

#include <latkit/io/cevec/detail/orthonormality.hpp>
#include <latkit/io/cevec/detail/repartition.hpp>
#include <latkit/io/cevec/detail/scan.hpp>
#include <latkit/io/cevec/detail/set_call.hpp>

namespace latkit::detail::cevec {

LATKIT_ENTRY_POINT io::CevecVerdict verify_set(SetCall const& call,
                                               io::CevecScanOptions const& options) {
  OpenSet const set(call.comm, call.storage, call.path);
  io::CevecVerdict verdict = verify(set, call.context, options);
  bool const data_is_whole =
      std::none_of(verdict.damage.begin(), verdict.damage.end(), [](Error const& error) {
        return !error.path().ends_with(".txt") && !error.path().ends_with(index_name);
      });
  if (options.deep && data_is_whole) {
    auto const deep = check_orthonormality(set, call.context, options);
    verdict.orthonormality_error = deep.worst;
    verdict.looks_like_legacy_order = deep.looks_like_legacy_order;
    verdict.damage.insert(verdict.damage.end(), deep.damage.begin(), deep.damage.end());
  }
  return verdict;
}

LATKIT_ENTRY_POINT Report index_set(SetCall const& call, io::CevecScanOptions const& options) {
  return build_index(OpenSet(call.comm, call.storage, call.path), call.context, options);
}

LATKIT_ENTRY_POINT Report repartition_set(SetCall const& call, std::string const& destination,
                                          Coord<4> const& layout,
                                          io::CevecRepartitionOptions const& options) {
  return repartition(OpenSet(call.comm, call.storage, call.path), call.context, destination, layout,
                     options);
}

}  // namespace latkit::detail::cevec
