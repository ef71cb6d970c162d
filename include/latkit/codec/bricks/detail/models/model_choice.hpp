// The encoder's last stage: which entropy model codes the bands. It changes no decoded value.
#pragma once

#include <latkit/codec/bricks/detail/models/network_fitting.hpp>
#include <latkit/codec/bricks/detail/passes.hpp>
#include <map>

namespace latkit::detail::bricks {

/// Takes samples from the bricks of an array, as a header codes them. All calls are collective.
class Recorder {
 public:
  /// It takes up to about `most` samples at a time.
  Recorder(Passes& passes, Ranks ranks, StreamHeader header, int64_t most)
      : passes_(passes), ranks_(std::move(ranks)), header_(std::move(header)), most_(most) {}

  std::vector<int> fit_taps() {
    Samples const samples = record(NetworkWriter::tap_samples());
    return ranks_.from_root([&] { return fit_wide_taps(samples); });
  }

  /// Only rank 0 gets them.
  Samples network_samples(std::vector<int> const& taps) {
    return record(NetworkWriter::network_samples(taps));
  }

  /// It has no units if there are too few samples.
  Network fit_network(std::vector<int> const& taps) {
    Samples const samples = network_samples(taps);
    Network network = {};
    ranks_.on_root([&] { network = fit_layers(samples, false); });
    for (Network::Layer* const layer : {&network.hidden, &network.heads})
      ranks_.broadcast(layer->inputs, layer->units, layer->weights);
    ranks_.broadcast(network.precision);
    network.taps = taps;
    return network;
  }

 private:
  /// In the order of the bricks, whichever rank has them.
  Samples record(Program program) {
    Sample const sample(header_);
    int64_t const values = header_.shape.bytes().value_or(0) / header_.shape.value_bytes;
    int64_t const share = sample.count > 0 ? sample.all / sample.count : 1;
    // An odd period visits all places along a row.
    int64_t const period = divide_up(values / share, most_) | 1;
    program.recording.period = static_cast<int>(period);
    Samples samples{program.recording.width(), {}, period * share};
    header_.model.program = std::make_shared<Program const>(std::move(program));
    // For each brick: its number, how many numbers follow, and those.
    std::vector<int64_t> own;
    passes_.over_sample(Task::records, header_, [&](std::span<Job> jobs, uint8_t const* bytes) {
      ranks_.collectively([&] {
        for (Job const& job : jobs) {
          auto const numbers =
              unpack_records({bytes + job.first_byte, std::size_t(job.result.bytes)}, samples.width,
                             header_.settings.lanes);
          own.insert(own.end(), {job.number, std::ssize(numbers)});
          own.insert(own.end(), numbers.begin(), numbers.end());
        }
      });
    });
    ListsByRank lists = ranks_.send_to_root(ranks_.rank() == 0 ? std::vector<int64_t>() : own);
    ranks_.on_root([&] {
      lists[0] = std::move(own);
      std::map<int64_t, std::span<int64_t const>> bricks;
      for (auto const& [rank, list] : lists) {
        for (std::size_t at = 0; at < list.size(); at += 2 + list[at + 1])
          bricks[list[at]] = std::span(list).subspan(at + 2, list[at + 1]);
      }
      for (auto const& [number, numbers] : bricks)
        samples.numbers.insert(samples.numbers.end(), numbers.begin(), numbers.end());
    });
    return samples;
  }

  Passes& passes_;
  Ranks ranks_;
  StreamHeader header_;
  int64_t most_;
};

/// The networks that might code an array better than its header's tables: the pretrained one, and
/// one that is fitted. Collective.
inline std::vector<Network> networks_to_try(Passes& passes, Ranks const& ranks,
                                            StreamHeader const& header, Model const& pretrained,
                                            codec::BrickFit fit) {
  std::vector<Network> networks;
  if (pretrained.network) networks.push_back(*pretrained.network);
  if (fit == codec::BrickFit::nothing || (networks.empty() && fit != codec::BrickFit::neural))
    return networks;
  Recorder recorder(passes, ranks, header, most_fitted_samples);
  std::vector<int> const taps = recorder.fit_taps();
  for (Network& network : networks) network.taps = taps;
  if (fit == codec::BrickFit::neural) {
    Network fitted = recorder.fit_network(taps);
    if (fitted.hidden.units > 0) networks.push_back(std::move(fitted));
  }
  return networks;
}

}  // namespace latkit::detail::bricks
