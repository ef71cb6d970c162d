// The length of a file that is a header and then links, as NERSC's and MILC's are.
#pragma once

#include <latkit/io/detail/stray_bytes.hpp>
#include <latkit/io/gauge/detail/payload.hpp>

namespace latkit::detail::gauge {

/// Bytes after the links are harmless, unless there are so many that the header may be wrong, or
/// nothing could show that.
inline void check_file_length(io::GaugeFileInfo& info, AnyFile& file) {
  io::GaugeLayout const& layout = info.layout;
  std::int64_t const bytes = info.file_bytes - layout.offset;
  std::int64_t const needed = checked_payload_bytes(layout).value_or(max_size);
  std::int64_t const extra = bytes - needed;
  if (extra <= 0) return require_payload_bytes(file.path(), layout, bytes);
  std::string const rest = file.read_text(layout.offset + needed, max_text_bytes);
  bool const is_checked = info.checksum || info.plaquette;
  bool const is_untidy =
      trim(rest).empty() || (is_checked && (extra < needed / 2 || is_blank(rest)));
  if (!is_untidy) return require_payload_bytes(file.path(), layout, bytes);
  note_stray_bytes(info, file, layout.offset + needed, extra, "after its links");
}

}  // namespace latkit::detail::gauge
