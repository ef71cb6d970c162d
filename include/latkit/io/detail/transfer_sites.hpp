// Moves a field from or to a file that holds its sites in global order.
#pragma once

#include <latkit/io/detail/share_pipeline.hpp>
#include <latkit/plan/detail/box_patches.hpp>
#include <latkit/plan/replay.hpp>

namespace latkit::detail {

/// One plan takes the field to this rank's whole share, and each chunk replays a window of it.
template <Direction Way, ExecutionSpace Exec, FieldLike F>
class FieldWindows final : public ShareWindows {
 public:
  /// Collective.
  FieldWindows(Exec const& exec, F const& field, FileShare const& share, PlanOptions const& options)
      : exec_(exec), field_(field), site_bytes_(share.site_bytes) {
    agree_on_plan(share.comm, "file's plan", 0, options);
    route_ = negotiate<Patch>(share.comm, options, [&] {
      return fetch_in_global_order(WideLattice(field.lattice()), field.parity(), share.first(),
                                   share.end());
    });
    plan_ = std::make_shared<Plan<Exec>>(exec, share.comm, route_, options);
    if (Way == Direction::load) plan_ = plan_->reversed();
  }

  void prepare(RowWindow const& window) override {
    replay_ = &plan_->idle_replay(exec_, route_, window, site_bytes_);
    if (is_staged) reserve(staged_, "latkit::io::window", window.rows * site_bytes_);
  }

  void move(std::span<std::byte> values) override {
    std::int64_t const bytes = std::ssize(values);
    auto* const first = reinterpret_cast<T*>(is_staged ? staged_.data() : values.data());
    Rows const rows(first, bytes / site_bytes_, field_.components());
    bool const crosses_bus = is_staged && bytes > 0;
    if constexpr (Way == Direction::load) {
      if (crosses_bus)
        copy_between<Memory, PinnedSpace>(exec_, staged_.data(), values.data(), bytes);
      plan_->run(*replay_, field_, rows);
    } else {
      plan_->run(*replay_, rows, field_);
      if (crosses_bus)
        copy_between<PinnedSpace, Memory>(exec_, values.data(), staged_.data(), bytes);
    }
    exec_.fence("latkit::io: the host uses the window's buffer next");
  }

 private:
  using T = std::remove_const_t<typename F::value_type>;
  using Memory = typename Exec::memory_space;
  using Rows =
      Kokkos::View<T**, Kokkos::LayoutRight, Memory, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  static constexpr bool is_staged = !CpuForms<Exec>;

  Exec exec_;
  F field_;
  std::int64_t site_bytes_;
  Route<Patch> route_;
  std::shared_ptr<Plan<Exec>> plan_;
  ReplayState<Exec>* replay_ = nullptr;
  Kokkos::View<std::byte*, Memory> staged_;
};

/// Collective; blocks. Throws the same Error on every rank.
template <Direction Way, ExecutionSpace Exec, FieldLike F>
void transfer_sites(Exec const& exec, F const& field, SiteFile const& file, SiteCodec const& codec,
                    TransferOptions const& options, Meter& meter) {
  FileShare const share{field.lattice().comm(), field.lattice().global_sites(field.parity()).size(),
                        field.components() * std::int64_t{sizeof(typename F::value_type)}};
  FieldWindows<Way, Exec, F> windows(exec, field, share, options.plan);
  SharePipeline(Way, share, file, codec, options, HostWorkers(exec), meter).run(windows);
}

/// `transfer_sites` for one field, so that a format's own code need not be a template.
struct FieldTransfer {
  Communicator comm;
  /// Those that call the codec.
  int threads;
  std::function<void(SiteFile const&, SiteCodec const&, TransferOptions const&, Meter&)> run;

  /// Collective. It refers to its arguments.
  template <Direction Way, ExecutionSpace Exec, FieldLike F>
  static FieldTransfer of(Exec const& exec, F const& field) {
    require_same_boxes(field.lattice());
    return {field.lattice().comm(), HostWorkers(exec).count(),
            [&](SiteFile const& file, SiteCodec const& codec, TransferOptions const& options,
                Meter& meter) { transfer_sites<Way>(exec, field, file, codec, options, meter); }};
  }
};

}  // namespace latkit::detail
