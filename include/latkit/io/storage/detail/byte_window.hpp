// Small reads of a file that mostly move forward, served from one buffer.
#pragma once

#include <latkit/io/storage/detail/any_storage.hpp>
#include <string>
#include <string_view>

namespace latkit::detail {

class ByteWindow {
 public:
  explicit ByteWindow(AnyFile& file) : file_(file), size_(file.size()) {}

  std::string const& path() const { return file_.path(); }
  /// As it was at the start: a file that another job appends to may have grown since.
  std::int64_t size() const { return size_; }

  /// Says how far the last item was from the one before. Only close items are worth reading ahead.
  void note_stride(std::int64_t bytes) { ahead_ = bytes < 8192 ? 128 << 10 : 512; }

  /// Fewer than `bytes` only at the end of the file. Valid until the next call.
  std::string_view view(std::int64_t offset, std::int64_t bytes) {
    bytes = std::min(bytes, size_ - offset);
    if (bytes <= 0) return {};
    if (offset < start_ || offset + bytes > start_ + held_) {
      std::int64_t const wanted = std::min(std::max(bytes, ahead_), size_ - offset);
      if (std::ssize(buffer_) < wanted) buffer_.resize(wanted);
      held_ = 0;
      file_.read(offset, std::as_writable_bytes(std::span(buffer_.data(), wanted)));
      start_ = offset;
      held_ = wanted;
    }
    return {buffer_.data() + (offset - start_), static_cast<std::size_t>(bytes)};
  }

 private:
  AnyFile& file_;
  std::int64_t size_;
  std::int64_t ahead_ = 512;
  std::int64_t start_ = 0;
  std::int64_t held_ = 0;
  std::string buffer_;
};

}  // namespace latkit::detail
