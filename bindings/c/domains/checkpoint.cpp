// Checkpoints and their attributes in the C interface.
#include <latkit/io/checkpoint.hpp>

#include "padded_array.hpp"

struct latkit_attributes : latkit::c::Handle<latkit::io::Attributes> {
  using Handle::Handle;
};

namespace latkit::c {
namespace {

io::Attributes::Value attribute_value(latkit_attribute const& given) {
  bool const is_single = given.kind == LATKIT_INTEGER || given.kind == LATKIT_REAL;
  std::int64_t const count = is_single ? 1 : given.count;
  if (count < 0 || count > detail::max_attribute_bytes)
    refuse("an attribute cannot have ", count, " values");
  if (count > 0 && given.values == nullptr) refuse("an attribute's values are NULL");
  // The kinds are numbered as in a file.
  std::string_view const bytes(static_cast<char const*>(given.values),
                               count * (given.kind == LATKIT_TEXT ? 1 : 8));
  auto value = detail::decode_attribute(given.kind, bytes);
  if (!value) refuse("an attribute is of no kind that latkit knows");
  return std::move(*value);
}

latkit_attribute describe_attribute(std::string const& name, io::Attributes::Value const& value) {
  auto const kind = static_cast<latkit_attribute_kind>(value.index());
  std::span<char const> const bytes =
      std::visit([](auto const& held) { return detail::stored_bytes(held); }, value);
  return {name.c_str(), kind, bytes.data(), std::ssize(bytes) / (kind == LATKIT_TEXT ? 1 : 8)};
}

/// What a save or a load needs. Making it is collective.
class CheckpointCall {
 public:
  CheckpointCall(char const* given_path, latkit_padded const* given, int given_flags,
                 int allowed_flags)
      : array(agreed_array(domain_of(required(given, "the array").domain), given, "the array")) {
    array.domain().together([&] {
      array.require_rows();
      path = required_text(given_path, "the path");
      Flags const flags(given_flags, allowed_flags);
      options = {.sync = !flags.has(LATKIT_NO_SYNC),
                 .overwrite = !flags.has(LATKIT_NO_OVERWRITE),
                 .progress = progress_callback(),
                 .verify = flags.has(LATKIT_NO_VERIFY) ? io::Verify::none : io::Verify::automatic};
    });
  }

  /// Without the axes that only fill up the domain.
  detail::NpyLayout layout() const {
    Domain const& domain = array.domain();
    detail::NpyLayout result(
        with_number(array.type(), []<class T>(T) { return detail::npy_type<T>(); }),
        element_bytes(array.type()), array.components(), domain.lattice.extents(), {}, Parity::all);
    result.shape.erase(result.shape.begin(), result.shape.begin() + max_axes - domain.axes);
    return result;
  }

  /// A transfer only moves elements, so one type serves all of its size.
  template <detail::Direction Way>
  void with_transfer(std::function<void(detail::FieldTransfer const&)> const& work) const {
    auto const run = [&](auto const& field) {
      work(detail::FieldTransfer::of<Way>(Device(), field));
    };
    if (array.type() == LATKIT_FLOAT32) return run(array.field<float>());
    if (array.type() == LATKIT_COMPLEX128) return run(array.field<Kokkos::complex<double>>());
    run(array.field<double>());
  }

  PaddedArray array;
  std::string path;
  io::NpyOptions options;
  detail::StoragePointer storage = detail::erase_storage(io::PosixStorage());
};

void save_padded(CheckpointCall const& request, latkit_attributes const* attributes) {
  io::Attributes const stored = attributes != nullptr ? attributes->contents() : io::Attributes();
  request.array.domain().together([&] {
    if (!request.array.domain().is_first_copy) return;
    request.with_transfer<detail::Direction::save>([&](detail::FieldTransfer const& transfer) {
      keep_notices(detail::write_checkpoint(transfer, request.layout(), request.path, stored,
                                            request.options, request.storage, &io::Crc32::update)
                       .notices);
    });
  });
}

io::Attributes load_padded(CheckpointCall const& request) {
  io::CheckpointReport report;
  request.array.domain().together([&] {
    request.with_transfer<detail::Direction::load>([&](detail::FieldTransfer const& transfer) {
      report = detail::read_checkpoint(transfer, request.layout(), request.path, request.options,
                                       request.storage, &io::Crc32::update);
    });
  });
  request.array.publish();
  keep_notices(report.notices);
  return report.attributes;
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_attributes_create(latkit_attributes** attributes) {
  return make_handle(attributes, [] { return latkit::io::Attributes(); });
}

latkit_status latkit_attributes_set(latkit_attributes* attributes,
                                    latkit_attribute const* attribute) {
  return host_call([&] {
    std::string const name =
        required_text(required(attribute, "the attribute").name, "the attribute's name");
    required(attributes, "the attributes' handle")
        .contents()
        .set(name, attribute_value(*attribute));
  });
}

latkit_status latkit_attributes_get(latkit_attributes const* attributes, char const* name,
                                    latkit_attribute* attribute) {
  return host_call([&] {
    auto const& all = required(attributes, "the attributes' handle").contents().all();
    auto const found = all.find(required_text(name, "the name"));
    if (found == all.end()) refuse("there is no attribute \"", name, "\"");
    required(attribute, "the attribute") = describe_attribute(found->first, found->second);
  });
}

latkit_status latkit_attributes_name(latkit_attributes const* attributes, int number,
                                     char const** name) {
  return host_call([&] {
    auto const& all = required(attributes, "the attributes' handle").contents().all();
    bool const exists = number >= 0 && number < std::ssize(all);
    required(name, "the name") = exists ? std::next(all.begin(), number)->first.c_str() : nullptr;
  });
}

void latkit_attributes_free(latkit_attributes* attributes) { free_handle(attributes); }

latkit_status latkit_checkpoint_save(char const* path, latkit_padded const* array,
                                     latkit_attributes const* attributes, int flags) {
  return call(
      [&] { save_padded({path, array, flags, LATKIT_NO_SYNC | LATKIT_NO_OVERWRITE}, attributes); });
}

latkit_status latkit_checkpoint_load(char const* path, latkit_padded const* array, int flags,
                                     latkit_attributes** attributes) {
  auto const load = [&] { return load_padded({path, array, flags, LATKIT_NO_VERIFY}); };
  return attributes != nullptr ? make_handle(attributes, load) : call(load);
}
