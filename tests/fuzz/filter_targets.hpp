// The fuzz target for the HDF5 filter's parameters, and its seeds.
#pragma once

#include "../../bindings/hdf5/parameters.hpp"
#include "support.hpp"

namespace latkit::fuzz {

inline void hdf5_parameters(std::string const& input) {
  std::vector<unsigned> stored(input.size() / sizeof(unsigned));
  std::ranges::copy_n(input.begin(), std::ssize(stored) * 4,
                      reinterpret_cast<char*>(stored.data()));
  hdf5::ChunkFormat format;
  std::vector<unsigned> words;
  // HDF5's own messages name the file.
  auto const error = detail::error_of([&] {
    format = hdf5::format_in(stored);
    format.bytes();
    words = hdf5::callers_words(stored);
    hdf5::options_in(words, static_cast<int>(format.shape.extents.size()));
  });
  if (error) throw error->naming("f");
  hdf5::append(words, format);
  hdf5::ChunkFormat const again = hdf5::format_in(words);
  expect(words.size() == stored.size() && words[hdf5::type_word] == stored[hdf5::type_word] &&
             again.shape.extents == format.shape.extents && again.fill_value == format.fill_value,
         "the filter's parameters change when they are written again");
}

inline std::vector<std::string> hdf5_parameter_seeds() {
  auto const text = [](std::vector<unsigned> const& words) {
    return std::string(reinterpret_cast<char const*>(words.data()),
                       words.size() * sizeof(unsigned));
  };
  return {text({1, 1, 25, 4, 0, 0, 0, 4, 0, 32, 64}),
          text({1, 0, 1, 2, 128 + 256, 0, 0xbff00000, 3080, 0, 1, 2, 3, 8, 8, 8})};
}

}  // namespace latkit::fuzz
