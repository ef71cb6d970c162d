// The one exception type that latkit throws.
#pragma once

#include <array>
#include <concepts>
#include <exception>
#include <latkit/core/detail/compiled.hpp>
#include <latkit/core/detail/concat.hpp>
#include <latkit/core/detail/erased.hpp>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace latkit {

/// Whose fault an Error is.
enum class ErrorKind {
  usage,    ///< the call's arguments are wrong, or the path holds nothing of the expected kind
  format,   ///< a file's text or geometry makes no sense
  corrupt,  ///< stored data is missing, has the wrong size or fails its checksum
  io,       ///< the storage or MPI refused an operation
  memory    ///< an allocation failed
};

/// The name of `kind`, as its enumerator spells it. Local; throws nothing.
constexpr std::string_view to_string(ErrorKind kind) {
  constexpr std::array<std::string_view, 5> names{"usage", "format", "corrupt", "io", "memory"};
  return names[static_cast<std::size_t>(kind)];
}

/// The exception that latkit throws. `what()` is "PATH: CAUSE", or the cause alone where no file is
/// involved. Its members are local, and throw nothing.
class Error : public std::runtime_error {
 public:
  /// Makes an error, as a storage policy or a callback of the caller's may.
  /// @param kind Whose fault it is.
  /// @param path The file or folder concerned, or empty.
  /// @param cause What went wrong, without the path.
  /// @param is_unsupported See `is_unsupported()`.
  Error(ErrorKind kind, std::string path, std::string cause, bool is_unsupported = false)
      : std::runtime_error(path.empty() ? cause : path + ": " + cause),
        kind_(kind),
        path_(std::move(path)),
        cause_(std::move(cause)),
        is_unsupported_(is_unsupported) {}

  /// Whose fault it is.
  ErrorKind kind() const noexcept { return kind_; }
  /// The file or folder concerned; empty if there is none.
  std::string const& path() const noexcept { return path_; }
  /// What went wrong, without the path.
  std::string const& cause() const noexcept { return cause_; }

  /// The file is of a version or variant that latkit does not read, and may well be sound.
  bool is_unsupported() const noexcept { return is_unsupported_; }

  /// This error, with `path` if it has none yet.
  Error naming(std::string const& path) const {
    return {kind_, path_.empty() ? path : path_, cause_, is_unsupported_};
  }

 private:
  ErrorKind kind_;
  std::string path_;
  std::string cause_;
  bool is_unsupported_;
};

namespace detail {

[[noreturn, gnu::noinline]] inline void throw_error(ErrorKind kind, std::string_view path,
                                                    std::initializer_list<MessagePart> cause,
                                                    bool is_unsupported = false) {
  throw Error(kind, std::string(path), join_parts(cause), is_unsupported);
}

template <class... Parts>
[[noreturn]] void fail(ErrorKind kind, std::string_view path, Parts const&... cause) {
  throw_error(kind, path, {cause...});
}

template <class... Parts>
[[noreturn]] void fail_usage(Parts const&... cause) {
  throw_error(ErrorKind::usage, "", {cause...});
}

template <class... Parts>
[[noreturn]] void fail_unsupported(std::string_view path, Parts const&... cause) {
  throw_error(ErrorKind::format, path, {cause...}, true);
}

/// Whether it shows the stored bytes to be wrong. A file that cannot be read may well be sound.
inline bool is_damage(Error const& error) {
  return error.kind() == ErrorKind::corrupt ||
         (error.kind() == ErrorKind::format && !error.is_unsupported());
}

/// The exception being handled, as an Error. Call it only inside a catch block.
inline Error current_error() {
  try {
    throw;
  } catch (Error const& error) {
    return error;
  } catch (std::bad_alloc const&) {
    return {ErrorKind::memory, "", "out of memory"};
  } catch (std::exception const& error) {
    return {ErrorKind::io, "", error.what()};
  } catch (...) {
    return {ErrorKind::io, "", "unknown exception"};
  }
}

/// Runs `work`, and returns what it throws.
[[gnu::noinline]] inline std::optional<Error> error_of(FunctionRef<void()> work) {
  try {
    work();
  } catch (...) {
    return current_error();
  }
  return std::nullopt;
}

}  // namespace detail
}  // namespace latkit
