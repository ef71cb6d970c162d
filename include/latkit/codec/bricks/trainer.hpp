// Training a model on the caller's own fields.
#pragma once

#include <latkit/codec/bricks/detail/entry_points.hpp>

namespace latkit::codec {

/// Trains a BrickModel for data like the caller's own.
///
/// It learns from a sample of each field's bricks, at the target that the field is added with.
/// Everything here is local, and needs no MPI. Adding a field throws as `compress_bricks` does.
template <ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class BrickTrainer {
 public:
  /// It has no fields yet. `train` will work on `exec`.
  explicit BrickTrainer(Exec const& exec) : exec_(exec) {}

  /// Adds a field to learn from. Throws as `compress_bricks` does.
  ///
  /// @param view It is not read until `train`. The trainer keeps a handle to it, and no copy.
  /// @param options Those with which such fields will be compressed.
  template <BrickView V>
    requires Reaches<Exec, typename V::memory_space>
  void add(V const& view, BrickOptions const& options) {
    add(detail::bricks::values_of(view, options.order), options, detail::share_new<V const>(view));
  }

  /// @cond
  void add(std::shared_ptr<detail::bricks::Values> values, BrickOptions const& options,
           std::shared_ptr<void const> owner) {
    detail::bricks::most_stream_bytes(values->shape, options);  // checks the options
    examples_.push_back({std::move(values), options, std::move(owner)});
  }
  /// @endcond

  /// A model fitted to the fields added so far. What they say nothing about stays as in the
  /// built-in model, or with `from_scratch` as in one that knows no data. Blocks.
  BrickModel train(bool from_scratch = false) const {
    using namespace detail::bricks;
    return BrickModel(train_model(*make_engine(exec_, 0), examples_, from_scratch));
  }

  /// As `train`, which explains `from_scratch`, with a small network too. Throws if the fields have
  /// fewer than about a thousand values that are coded with an error, such as when all targets are
  /// lossless. Blocks.
  BrickModel train_neural(bool from_scratch = false) const {
    using namespace detail::bricks;
    Model const tables = train(from_scratch).parts();
    return BrickModel(add_network(*make_engine(exec_, 0), examples_, tables));
  }

 private:
  Exec exec_;
  std::vector<detail::bricks::TrainingExample> examples_;
};

}  // namespace latkit::codec
