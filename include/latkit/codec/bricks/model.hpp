// An entropy model: probability tables, predictor taps and perhaps a small network.
#pragma once

#include <latkit/codec/bricks/detail/entropy_model.hpp>
#include <latkit/core/hash.hpp>
#include <span>
#include <string>
#include <vector>

namespace latkit::codec {

/// A pretrained model: probability tables, predictor taps and perhaps a small network. BrickTrainer
/// makes one, and BrickOptions::model uses it. Everything here is local. Only `from_bytes` throws.
class BrickModel {
 public:
  /// @cond
  explicit BrickModel(detail::bricks::Model const& model) : model_(model) {}
  detail::bricks::Model const& parts() const { return model_; }
  /// @endcond

  /// The hash of its contents, by which a stream names it in BrickInfo::model_hash.
  std::uint64_t hash() const { return detail::digest(model_.bytes()); }

  /// Whether it has a network, as from BrickTrainer::train_neural.
  bool is_neural() const { return model_.network.has_value(); }

  /// The contents of a model file, which `from_bytes` reads.
  std::vector<std::byte> bytes() const {
    std::vector<std::uint8_t> all(magic.begin(), magic.end());
    all.push_back(model_.runs_program() ? '2' : '1');
    for (std::uint8_t const byte : model_.bytes()) all.push_back(byte);
    all.resize(all.size() + hash_bytes);
    detail::bricks::ByteWriter(&all[all.size() - hash_bytes]).fixed(hash(), hash_bytes);
    auto const view = std::as_bytes(std::span(all));
    return {view.begin(), view.end()};
  }

  /// The model that a file holds. Throws unless `bytes` are a whole, sound model file. `name` is
  /// for the message.
  static BrickModel from_bytes(std::span<std::byte const> bytes, std::string const& name = {}) {
    auto const* const first = reinterpret_cast<std::uint8_t const*>(bytes.data());
    if (!starts_like_one(bytes)) detail::fail(ErrorKind::usage, name, "is not a brick model");
    char const version = static_cast<char>(first[magic.size()]);
    if (version > '2') {
      detail::fail_unsupported(name, "has version ", std::string(1, version),
                               " of the brick model format, which this latkit does not know");
    }
    detail::bricks::ByteReader reader(first + lead_bytes, std::ssize(bytes) - lead_bytes);
    BrickModel result({});
    if (version == '1') result.model_.transfer(reader, {});
    if (version == '2') result.model_.transfer_whole(reader, {}, name);
    std::uint64_t stated = 0;
    reader.fixed(stated, hash_bytes);
    if (!reader.good() || reader.left() != 0 || result.model_.lacks_network() ||
        stated != result.hash()) {
      detail::fail(ErrorKind::corrupt, name, "the brick model is truncated or damaged");
    }
    return result;
  }

  /// Whether `bytes` begin with the 8 that mark a model file. It checks nothing else.
  static bool starts_like_one(std::span<std::byte const> bytes) {
    std::string_view const text(reinterpret_cast<char const*>(bytes.data()), bytes.size());
    return text.size() >= lead_bytes && text.starts_with(magic) && text[magic.size()] >= '1' &&
           text[magic.size()] <= '9';
  }

 private:
  static constexpr std::string_view magic = "LKBMODL";
  /// The version follows, as a digit.
  static constexpr int lead_bytes = magic.size() + 1;
  static constexpr int hash_bytes = detail::bricks::hash_bytes;

  detail::bricks::Model model_;
};

}  // namespace latkit::codec
