// The entry points for compressed eigenvectors in any format; see core/detail/compiled.hpp.
#pragma once

#include <latkit/io/cevec/detail/entry_points.hpp>
#include <latkit/io/cevec/detail/limits.hpp>
#include <latkit/io/eigenpacks/detail/files.hpp>
#include <latkit/io/eigenpacks/options.hpp>

namespace latkit::detail::eigenpacks {

/// Consecutive records of a file.
struct Records {
  FilePointer file;
  int first = 0;
};

/// A compressed set whose description has been read. It has `cevec`, or else records.
struct StoredSet {
  io::EigenSetInfo info;
  std::optional<io::CevecInfo> cevec = {};
  Records basis = {};
  Records coarse = {};
};

/// What a path leads to: a compressed set, or else a field file.
struct Found {
  std::optional<StoredSet> set;
  FilePointer file;
};

/// How a set will be saved.
struct SavePlan {
  io::EigenFormat format = io::EigenFormat::cevec;
  SetOutline set;
  int bits = 32;
  int axes = 0;
  std::vector<std::string> notices = {};
};

/// The files of Hadrons' pair or of GPT's container, in the making. Its calls are collective, and
/// dropping it removes the drafts.
class PackOutput {
 public:
  PackOutput() = default;
  PackOutput(PackOutput const&) = delete;
  PackOutput& operator=(PackOutput const&) = delete;
  virtual ~PackOutput() = default;

  /// Whether `start` needs a hash of the basis.
  virtual bool needs_hash() const = 0;
  virtual void start(std::uint64_t basis_hash) = 0;
  /// Takes the basis vectors, and then the coarse ones.
  virtual void write(FunctionRef<void(field_files::AnyWriter&, io::RecordOptions const&)> one) = 0;
  virtual io::SavedEigenvectors commit() = 0;
};

/// Collective. Throws if the path leads to neither.
Found find(Access const& access, std::string const& path, io::FieldFileOptions const& options);
/// Collective. Throws unless the path leads to a compressed set.
StoredSet find_set(Access const& access, std::string const& path,
                   io::FieldFileOptions const& options);
/// Collective.
bool is_set(Access const& access, std::string const& path);
/// Local. `bits` are those in memory. The limits that depend on a cevec set's files are left out.
SavePlan plan_save(std::string const& path, SetOutline const& set, int bits,
                   io::EigenSaveOptions const& options);
/// Collective.
std::unique_ptr<PackOutput> create_packs(Access const& access, std::string const& path,
                                         SavePlan const& plan,
                                         std::vector<double> const& eigenvalues,
                                         io::EigenSaveOptions const& options);
/// Collective. The file has at least `needed` of them, for a list of `stored` vectors.
std::vector<double> read_eigenvalues(Access const& access, std::string const& path, int stored,
                                     int needed);

}  // namespace latkit::detail::eigenpacks

#ifndef LATKIT_SEPARATE_COMPILATION
#include <latkit/io/eigenpacks/detail/calls.hpp>
#endif
