// Tokens make the names of drafts and claims unique, and say which process made them.
#pragma once

#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <latkit/core/hash.hpp>
#include <latkit/io/detail/text.hpp>
#include <latkit/io/storage/detail/posix_calls.hpp>
#include <memory>
#include <mutex>
#include <set>

namespace latkit::detail {

inline std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

/// Field `number` of /proc/PID/stat, from the third on; empty where there is none.
inline std::string process_field(int process, int number) {
  std::array<char, 2048> text{};
  if (FILE* const file = std::fopen(concat("/proc/", process, "/stat").c_str(), "re")) {
    if (std::fgets(text.data(), text.size(), file) == nullptr) text[0] = '\0';
    std::fclose(file);
  }
  std::string const line = text.data();
  std::size_t at = line.rfind(") ");
  for (int field = 2; field < number && at != std::string::npos; ++field) {
    at = line.find(' ', at + 1);
  }
  return at == std::string::npos ? "" : line.substr(at + 1, line.find(' ', at + 1) - at - 1);
}

/// A killed process answers signals until its parent has collected it.
inline bool has_ended(int process) {
  if (kill(process, 0) != 0) return errno == ESRCH;
  return process_field(process, 3).find_first_of("ZX") == 0;
}

/// With its start time, since the numbers of processes are used again.
inline std::string process_text(int process) {
  constexpr int start_time_field = 22;
  return hex_digits(process, 6) + hex_digits(digest(process_field(process, start_time_field)), 4);
}

/// This process's tokens.
struct TokenRegistry {
  std::mutex mutex;
  std::set<std::string> live;
  /// Containers on one machine count as different hosts, as they cannot see each other's processes.
  std::string host = hex_digits(digest(host_name(), link_target("/proc/self/ns/pid")), 8);
  /// A draft could not be removed, and no lock file is left to tell of it.
  std::atomic<bool> has_littered = false;

  static std::shared_ptr<TokenRegistry> const& get() {
    static auto const registry = share_new<TokenRegistry>();
    return registry;
  }
};

/// Hexadecimal digits: 8 for the host, 10 for the process, and 12 at random.
class Token {
 public:
  static constexpr std::size_t length = 30;

  Token() {
    std::uint64_t random = 0;
    if (getentropy(&random, sizeof random) != 0) fail_errno("", "get random numbers");
    std::scoped_lock const guard(registry_->mutex);
    text_ = registry_->host + process_text(getpid()) + hex_digits(random, 12);
    registry_->live.insert(text_);
  }

  Token(Token const&) = delete;
  Token& operator=(Token const&) = delete;

  ~Token() {
    std::scoped_lock const guard(registry_->mutex);
    registry_->live.erase(text_);
  }

  std::string const& text() const { return text_; }
  void note_litter() const { registry_->has_littered = true; }

 private:
  std::shared_ptr<TokenRegistry> registry_ = TokenRegistry::get();
  std::string text_;
};

enum class Owner { running, gone, unknown };

/// What has become of a token's maker. That of another host's token, or of none, is unknown.
inline Owner owner_of(std::string const& token) {
  TokenRegistry& registry = *TokenRegistry::get();
  std::scoped_lock const guard(registry.mutex);
  if (!token.starts_with(registry.host)) return Owner::unknown;
  std::string const maker = token.substr(registry.host.size(), 10);
  int const process = parse_number<int>(maker.substr(0, 6), 16).value_or(0);
  if (process == getpid()) return registry.live.contains(token) ? Owner::running : Owner::gone;
  if (has_ended(process)) return Owner::gone;
  // Other users' processes may be hidden in /proc.
  bool const is_hidden = process_field(process, 3).empty();
  return is_hidden || process_text(process) == maker ? Owner::running : Owner::gone;
}

}  // namespace latkit::detail
