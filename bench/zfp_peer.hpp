// zfp's fixed-accuracy mode, on one thread. The library is loaded while the benchmark runs, so
// building needs nothing of zfp.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <stdexcept>
#include <vector>

namespace latkit::bench {

class ZfpPeer {
 public:
  static bool available() { return library() != nullptr; }

  ZfpPeer(std::array<std::size_t, 3> const& extents, int value_bytes)
      : extents_(extents),
        type_(value_bytes == 4 ? 3 : 4),
        buffer_(2 * (extents[0] + 3) * (extents[1] + 3) * (extents[2] + 3) * value_bytes + 1024),
        bits_(call<void*>("stream_open", buffer_.data(), buffer_.size())),
        stream_(call<void*>("zfp_stream_open", bits_)) {}

  ZfpPeer(ZfpPeer const&) = delete;
  ZfpPeer& operator=(ZfpPeer const&) = delete;

  ~ZfpPeer() {
    call<void>("zfp_stream_close", stream_);
    call<void>("stream_close", bits_);
  }

  void set_tolerance(double tolerance) const {
    call<double>("zfp_stream_set_accuracy", stream_, tolerance);
  }

  /// Each returns the stream's bytes.
  std::size_t compress(void* values) const { return run("zfp_compress", values); }
  std::size_t decompress(void* values) const { return run("zfp_decompress", values); }

 private:
  static void* library() {
    static void* const loaded = dlopen("libzfp.so.1", RTLD_LAZY);
    return loaded;
  }

  template <class Result, class... Arguments>
  static Result call(char const* name, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library(), name))(arguments...);
  }

  std::size_t run(char const* name, void* values) const {
    auto const [x, y, z] = extents_;
    void* const field = z > 1   ? call<void*>("zfp_field_3d", values, type_, x, y, z)
                        : y > 1 ? call<void*>("zfp_field_2d", values, type_, x, y)
                                : call<void*>("zfp_field_1d", values, type_, x);
    call<void>("zfp_stream_rewind", stream_);
    auto const bytes = call<std::size_t>(name, stream_, field);
    call<void>("zfp_field_free", field);
    if (bytes == 0) throw std::runtime_error("zfp failed");
    return bytes;
  }

  std::array<std::size_t, 3> extents_;
  int type_;
  std::vector<std::byte> buffer_;
  void* bits_;
  void* stream_;
};

}  // namespace latkit::bench
