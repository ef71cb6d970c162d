// A library to preload, which makes the files below CLUSTER_ROOT behave as on a cluster. Each
// process stands for a machine. CLUSTER_FAULT is one of
//   local-flock  flock always succeeds, as between two GPFS nodes
//   no-flock     flock fails, as under Cray DVS
//   no-locks     so do fcntl locks
//   nfs-flock    flock is an fcntl lock of another owner, as on NFS
//   nfs-pages    a part of a page, written without a lock, reaches the server later as the whole
//   page offline      reads with O_NONBLOCK fail with EAGAIN
// If CLUSTER_GATE names a path, the first write makes that file and waits until it is removed.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>

namespace cluster_fs {

constexpr off_t page_bytes = 4096;
constexpr int kernel_not_supported = 524;

struct Client {
  std::mutex mutex;
  std::set<int> locked;
  std::map<int, std::map<off_t, std::string>> pages;
};

/// Never destroyed: files are closed until the very end.
Client& client() {
  static auto* const state = new Client;
  return *state;
}

std::string setting(char const* name) {
  char const* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string link_of(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

bool is_on_cluster(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link_of(descriptor), ignored)
      .string()
      .starts_with(setting("CLUSTER_ROOT"));
}

bool has(char const* fault, int descriptor) {
  return setting("CLUSTER_FAULT") == fault && is_on_cluster(descriptor);
}

int refuse(int code) {
  errno = code;
  return -1;
}

void write_back(int descriptor) {
  std::scoped_lock const guard(client().mutex);
  if (auto const file = client().pages.extract(descriptor)) {
    for (auto const& [at, page] : file.mapped())
      syscall(SYS_pwrite64, descriptor, page.data(), page.size(), at);
  }
}

void set_locked(int descriptor, bool is_locked) {
  write_back(descriptor);
  std::scoped_lock const guard(client().mutex);
  client().locked.erase(descriptor);
  if (is_locked) client().locked.insert(descriptor);
}

void wait_at_gate() {
  static std::atomic<bool> has_passed = false;
  std::string const gate = setting("CLUSTER_GATE");
  if (gate.empty() || has_passed.exchange(true)) return;
  syscall(SYS_close, creat(gate.c_str(), 0600));
  while (access(gate.c_str(), F_OK) == 0) usleep(1000);
}

ssize_t write_through_cache(int descriptor, char const* data, std::size_t size, off_t at) {
  std::scoped_lock const guard(client().mutex);
  if (client().locked.contains(descriptor))
    return syscall(SYS_pwrite64, descriptor, data, size, at);
  std::size_t const skipped = at % page_bytes;
  std::size_t const part = std::min(size, page_bytes - skipped);
  off_t const start = at / page_bytes * page_bytes;
  auto const [entry, is_new] = client().pages[descriptor].try_emplace(start, page_bytes, '\0');
  std::string& page = entry->second;
  if (is_new) page.resize(syscall(SYS_pread64, descriptor, page.data(), page.size(), start));
  page.resize(std::max(page.size(), skipped + part));
  page.replace(skipped, part, data, part);
  return static_cast<ssize_t>(part);
}

}  // namespace cluster_fs

// The linker gives them the C library's names.
extern "C" {

int cluster_flock(int descriptor, int operation) noexcept {
  using namespace cluster_fs;
  if (has("local-flock", descriptor)) return 0;
  if (has("no-flock", descriptor) || has("no-locks", descriptor))
    return refuse(kernel_not_supported);
  if (!has("nfs-flock", descriptor))
    return static_cast<int>(syscall(SYS_flock, descriptor, operation));
  struct flock whole{};
  whole.l_type = operation == LOCK_UN ? F_UNLCK : F_WRLCK;
  return static_cast<int>(syscall(SYS_fcntl, descriptor, F_SETLK, &whole));
}

int cluster_fcntl(int descriptor, int command, ...) {  // NOLINT(modernize-avoid-variadic-functions)
  using namespace cluster_fs;
  va_list rest;
  va_start(rest, command);
  auto* const argument = va_arg(rest, struct flock*);
  va_end(rest);
  if (command == F_SETLK || command == F_OFD_SETLK) {
    if (has("no-locks", descriptor)) return refuse(kernel_not_supported);
    set_locked(descriptor, argument->l_type != F_UNLCK);
  }
  return static_cast<int>(syscall(SYS_fcntl, descriptor, command, argument));
}

ssize_t cluster_pread(int descriptor, void* data, size_t size, off_t at) {
  using namespace cluster_fs;
  if (has("offline", descriptor) && (syscall(SYS_fcntl, descriptor, F_GETFL) & O_NONBLOCK) != 0)
    return refuse(EAGAIN);
  write_back(descriptor);
  return syscall(SYS_pread64, descriptor, data, size, at);
}

ssize_t cluster_pwrite(int descriptor, void const* data, size_t size, off_t at) {
  using namespace cluster_fs;
  if (is_on_cluster(descriptor)) wait_at_gate();
  if (!has("nfs-pages", descriptor)) return syscall(SYS_pwrite64, descriptor, data, size, at);
  return write_through_cache(descriptor, static_cast<char const*>(data), size, at);
}

int cluster_fsync(int descriptor) {
  cluster_fs::write_back(descriptor);
  return static_cast<int>(syscall(SYS_fsync, descriptor));
}

int cluster_close(int descriptor) {
  cluster_fs::set_locked(descriptor, false);
  return static_cast<int>(syscall(SYS_close, descriptor));
}
}
