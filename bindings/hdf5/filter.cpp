// The HDF5 filter plug-in: each chunk is stored as a brick stream.
#include <cstdlib>
#include <thread>

#include "dataset.hpp"

namespace latkit::hdf5 {
namespace {

/// A buffer that takes the place of HDF5's, which stays untouched until then: after a failure, an
/// optional filter's chunk is stored as it is.
class NewBuffer {
 public:
  NewBuffer(HostLibrary const& library, std::size_t bytes)
      : library_(library), data_(library.allocate(bytes)), bytes_(bytes) {}
  NewBuffer(NewBuffer const&) = delete;
  NewBuffer& operator=(NewBuffer const&) = delete;
  ~NewBuffer() { library_.release(data_); }

  std::span<std::byte> bytes() const { return {static_cast<std::byte*>(data_), bytes_}; }

  /// Returns the new size.
  std::size_t replace(void*& buffer) {
    std::swap(buffer, data_);
    return bytes_;
  }

 private:
  HostLibrary library_;
  void* data_;
  std::size_t bytes_;
};

int threads_from_environment() {
  char const* const text = std::getenv("LATKIT_HDF5_THREADS");
  if (text == nullptr) return 1;
  long const cores = std::max(1U, std::thread::hardware_concurrency());
  return static_cast<int>(std::clamp(std::strtol(text, nullptr, 10), 1L, cores));
}

std::size_t compress(HostLibrary const& library, Words words, std::size_t bytes, void*& buffer) {
  ChunkFormat const format = format_in(words);
  if (bytes != format.bytes()) {
    detail::fail_usage("a chunk has ", bytes, " bytes, and not the ", format.bytes(),
                       " of its values");
  }
  codec::BrickBuffer<> chunk = format.shape;
  chunk.data = buffer;
  std::vector<std::byte> swapped;
  if (format.is_big_endian) {
    swapped.assign(static_cast<std::byte*>(buffer), static_cast<std::byte*>(buffer) + bytes);
    swap_bytes(swapped, chunk.value_bytes);
    chunk.data = swapped.data();
  }
  codec::BrickOptions options = options_in(words, static_cast<int>(chunk.extents.size()));
  options.threads = threads_from_environment();
  std::vector<std::byte> const stream = codec::compress_chunk(chunk, options, format.fill());
  NewBuffer result(library, stream.size());
  std::ranges::copy(stream, result.bytes().begin());
  return result.replace(buffer);
}

std::size_t decompress(HostLibrary const& library, Words words, std::size_t bytes, void*& buffer) {
  ChunkFormat const format = format_in(words);
  NewBuffer result(library, format.bytes());
  codec::BrickBuffer<> chunk = format.shape;
  chunk.data = result.bytes().data();
  codec::decompress_chunk(chunk, {static_cast<std::byte const*>(buffer), bytes}, format.fill(),
                          {.threads = threads_from_environment()});
  if (format.is_big_endian) swap_bytes(result.bytes(), chunk.value_bytes);
  return result.replace(buffer);
}

/// Returns whether `work` succeeded, and otherwise leaves the cause on HDF5's stack.
bool succeeds(HostLibrary const& library, char const* place, std::string const& subject,
              detail::FunctionRef<void()> work) {
  auto const error = detail::error_of(work);
  if (error) library.report(place, error->naming(subject));
  return !error;
}

int set_local(Id properties, Id type, Id /*space*/) noexcept {
  HostLibrary const library(__builtin_return_address(0));
  NewDataset const dataset(library, properties, type);
  return succeeds(library, "set_local", "", [&] { dataset.complete_parameters(); }) ? 1 : -1;
}

std::size_t filter(unsigned flags, std::size_t count, unsigned const* words, std::size_t bytes,
                   std::size_t* room, void** buffer) noexcept {
  HostLibrary const library(__builtin_return_address(0));
  auto* const code = (flags & reverse_flag) != 0 ? decompress : compress;
  return succeeds(library, "filter", "a chunk",
                  [&] { *room = code(library, {words, count}, bytes, *buffer); })
             ? *room
             : 0;
}

constexpr FilterClass filter_class{.version = filter_class_version,
                                   .number = LATKIT_HDF5_FILTER,
                                   .has_encoder = 1,
                                   .has_decoder = 1,
                                   .name = "latkit bricks",
                                   .can_apply = nullptr,
                                   .set_local = set_local,
                                   .filter = filter};

}  // namespace
}  // namespace latkit::hdf5

// NOLINTBEGIN(readability-identifier-naming): HDF5 looks for these names
extern "C" int H5PLget_plugin_type() { return latkit::hdf5::filter_plugin; }
extern "C" void const* H5PLget_plugin_info() { return &latkit::hdf5::filter_class; }
// NOLINTEND(readability-identifier-naming)
