// What FieldReader and FieldWriter see of the classes that do their work.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/fields/detail/name_list.hpp>
#include <latkit/io/fields/detail/rows.hpp>
#include <latkit/io/fields/names.hpp>
#include <latkit/io/fields/options.hpp>
#include <latkit/io/fields/results.hpp>

namespace latkit::detail::fieldset {

class SetHandle {
 public:
  SetHandle() = default;
  SetHandle(SetHandle const&) = delete;
  SetHandle& operator=(SetHandle const&) = delete;
  virtual ~SetHandle() = default;

  virtual PartGrid const& parts() const = 0;
  virtual NameList const& names() const = 0;
  virtual std::vector<std::string> const& notices() const = 0;
};

/// SetReader describes the members.
class AnyReader : public SetHandle {
 public:
  virtual Communicator const& comm() const = 0;
  virtual bool is_sparse(std::int64_t number) const = 0;
  virtual io::FieldInfo info(io::FieldId const& id, Lattice<4> const* lattice) = 0;
  virtual void refuse_field(io::FieldId const& id, std::string const& cause) = 0;
  virtual Selection<4> selection(io::FieldId const& id, Lattice<4> const& lattice, bool check) = 0;
  virtual Report read(io::FieldId const& id, AnyRows const& rows) = 0;
};

class AnyWriter : public SetHandle {
 public:
  virtual bool is_open() const = 0;
  virtual Report write(std::string const& name, AnyRows const& rows) = 0;
  virtual void flush() = 0;
  virtual void close() = 0;
};

}  // namespace latkit::detail::fieldset
