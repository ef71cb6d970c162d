// Brick streams and models as the commands show them.
#pragma once

#include <cmath>
#include <latkit/codec/bricks/options.hpp>

#include "display.hpp"

namespace latkit::cli {

template <class Number>
std::string joined(std::vector<Number> const& numbers, std::string_view separator) {
  std::string text;
  for (Number const number : numbers) {
    if (!text.empty()) text += separator;
    if constexpr (std::integral<Number>) text += concat(number);
    if constexpr (!std::integral<Number>) text += exact_text(number);
  }
  return text;
}

inline std::string hash_text(std::uint64_t hash) {
  return concat(std::hex, std::setfill('0'), std::setw(16), hash);
}

/// Null for nothing, and for what JSON has no number.
inline Json json_or_null(std::optional<double> const& value) {
  return value && std::isfinite(*value) ? Json(*value) : Json();
}

/// As "f32" or "u8"; a complex number's parts count.
inline std::string number_name(codec::BrickInfo const& info) {
  return concat("fiu"[static_cast<int>(info.number_kind)], 8 * info.value_bytes);
}

inline std::string target_text(codec::BrickInfo const& info) {
  return concat(to_string(info.target.kind), " ",
                info.component_bounds.empty() ? exact_text(info.target.value)
                                              : joined(info.component_bounds, ", "),
                info.bound_modulus ? ", for the modulus" : "");
}

/// The largest error, and what is reached in the target's own measure.
inline std::string error_text(codec::BrickInfo const& info) {
  using Kind = codec::ErrorTarget::Kind;
  if (!info.largest_error) return "not recorded";
  if (*info.largest_error == 0) return "none";
  std::string text = concat("largest ", *info.largest_error);
  if (!info.reached) return text;
  if (info.target.kind == Kind::psnr) text += concat(", PSNR ", fixed(*info.reached, 2), " dB");
  if (info.target.kind == Kind::relative) text += concat(", ", *info.reached, " of the range");
  if (info.target.kind == Kind::pointwise) text += concat(", ", *info.reached, " of a value");
  return text;
}

inline Json stream_facts(codec::BrickInfo const& info, double ratio, double bits) {
  return {{"format", "bricks"},
          {"version", info.version},
          {"type", number_name(info)},
          {"dims", info.extents},
          {"components", info.components},
          {"complex", info.is_complex},
          {"brick", to_json(info.brick)},
          {"brick_axes", info.brick_axes},
          {"bricks", info.bricks},
          {"lanes", info.lanes},
          {"transform", info.transform},
          {"entropy_model", info.entropy_model},
          {"target", {{"kind", to_string(info.target.kind)}, {"value", info.target.value}}},
          {"component_bounds", info.component_bounds},
          {"bound_modulus", info.bound_modulus},
          {"absolute_bound", json_or_null(info.absolute_bound)},
          {"largest_error", json_or_null(info.largest_error)},
          {"reached", json_or_null(info.reached)},
          {"fill", json_or_null(info.fill)},
          {"model", info.model_hash ? Json(hash_text(*info.model_hash)) : Json()},
          {"value_hash", hash_text(info.value_hash)},
          {"bytes", info.stream_bytes},
          {"header_bytes", info.header_bytes},
          {"index_bytes", info.index_bytes},
          {"raw_bytes", info.raw_bytes},
          {"ratio", ratio},
          {"bits_per_value", bits}};
}

inline Outcome describe_stream(codec::BrickInfo const& info) {
  double const ratio = static_cast<double>(info.raw_bytes) / static_cast<double>(info.stream_bytes);
  double const bits = info.raw_bytes > 0 ? 8 * info.value_bytes / ratio : 0;
  int const components = info.components / (info.is_complex ? 2 : 1);
  std::vector<int> edges(info.brick.values, info.brick.values + 3);
  if (!info.brick_axes.empty()) edges.resize(info.brick_axes.size());
  Outcome outcome{stream_facts(info, ratio, bits)};
  auto const add = [&](std::string_view label, auto const&... parts) {
    outcome.text += labelled(label, concat(parts...));
  };
  add("format", "brick stream, version ", info.version);
  add("values", joined(info.extents, "x"), info.is_complex ? " complex " : " ", number_name(info),
      components > 1 ? concat(", ", components, " components") : "");
  add("target", target_text(info));
  add("bound", info.absolute_bound ? concat(*info.absolute_bound, ", absolute") : "not recorded");
  add("error", error_text(info));
  if (info.fill) add("fill", exact_text(*info.fill));
  add("bricks", info.bricks, " of ", joined(edges, "x"),
      info.brick_axes.empty() ? "" : " along axes " + joined(info.brick_axes, ","), ", ",
      info.transform, ", ", info.lanes, " lanes");
  add("entropy model", info.entropy_model);
  if (info.model_hash) add("model", hash_text(*info.model_hash));
  add("size", size_text(info.stream_bytes), ", ratio ", fixed(ratio, 2), ", ", fixed(bits, 3),
      " bits a value");
  add("value hash", hash_text(info.value_hash));
  return outcome;
}

inline Outcome describe_work(codec::BrickReport const& report) {
  Outcome outcome = describe_stream(report.info);
  add_report(outcome, report);
  return outcome;
}

/// `box` has the extents of the first axes, or of none.
inline Outcome describe_decoding(codec::BrickReport const& report, int level,
                                 std::vector<std::int64_t> const& box) {
  std::vector<std::int64_t> extents = report.info.extents_at(level);
  extents.resize(std::max(extents.size(), box.size()));
  std::ranges::copy(box, extents.begin());
  Outcome outcome = describe_work(report);
  outcome.facts["bytes_read"] = report.total.bytes;
  outcome.facts["bricks_read"] = report.bricks;
  outcome.facts["level"] = level;
  outcome.facts["output_dims"] = extents;
  outcome.text += labelled(
      "output", joined(extents, "x") + (level > 0 ? ", a preview, for which no bound holds" : ""));
  return outcome;
}

inline Outcome describe_model(codec::BrickModel const& model) {
  std::string const hash = hash_text(model.hash());
  std::string const kind = "tables";
  return {{{"format", "brick-model"}, {"model", hash}, {"entropy_model", kind}},
          labelled("format", "brick model") + labelled("model", hash) +
              labelled("entropy model", kind)};
}

}  // namespace latkit::cli
