// Training a model on the caller's own fields.
#pragma once

#include <latkit/codec/bricks/detail/encoder.hpp>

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
    detail::bricks::start_header(values->shape, options);
    examples_.push_back({std::move(values), options, std::move(owner)});
  }
  /// @endcond

  /// A model fitted to the fields added so far. What they say nothing about stays as in the
  /// built-in model, or with `from_scratch` as in one that knows no data. Blocks.
  BrickModel train(bool from_scratch = false) const {
    using namespace detail::bricks;
    Model model = from_scratch ? blank_model() : Model::built_in();
    fit_taps(model, add_up(Task::moments, model), 0);
    fit_tables(model, add_up(Task::tokens, model), 0);
    return BrickModel(model);
  }

 private:
  struct Example {
    std::shared_ptr<detail::bricks::Values> values;
    BrickOptions options;
    std::shared_ptr<void const> owner;
  };

  /// Each field counts as much as any other.
  std::vector<std::int64_t> add_up(detail::bricks::Task task,
                                   detail::bricks::Model const& model) const {
    using namespace detail::bricks;
    EngineOn<Exec> engine(exec_);
    detail::Ranks const alone;
    std::vector<std::int64_t> sums(encoder_sums);
    for (Example const& example : examples_) {
      StreamEncoder encoder(engine, alone, *example.values, example.options);
      encoder.choose_step();
      PassResult const result = encoder.sample(task, model);
      std::int64_t const weight =
          std::clamp<std::int64_t>((1 << 20) / (result.ordinary + 1), 1, 16);
      for (int i = 0; i < encoder_sums; ++i) sums[i] += weight * result.sums[i];
    }
    return sums;
  }

  Exec exec_;
  std::vector<Example> examples_;
};

}  // namespace latkit::codec
