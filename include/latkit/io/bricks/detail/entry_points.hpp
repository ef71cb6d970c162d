// The entry points for brick streams in files; see core/detail/compiled.hpp.
#pragma once

#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/io/bricks/detail/slab_device.hpp>
#include <latkit/io/bricks/options.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>

namespace latkit::detail::bricks {

codec::BrickReport save_to_file(Engine& engine, Ranks const& ranks, Values& values,
                                StoragePointer const& storage, std::string const& path,
                                codec::BrickOptions const& options,
                                io::FileSaveOptions const& saving);
codec::BrickReport load_from_file(Engine& engine, Ranks const& ranks, Values& values,
                                  StoragePointer const& storage, std::string const& path,
                                  codec::BrickReadOptions const& options);
codec::BrickInfo info_in_file(StoragePointer const& storage, std::string const& path);
codec::BrickReport verify_file(Engine& engine, MPI_Comm comm, StoragePointer const& storage,
                               std::string const& path, codec::BrickReadOptions const& options);
std::vector<std::string> save_model(StoragePointer const& storage, std::string const& path,
                                    codec::BrickModel const& model,
                                    io::FileSaveOptions const& saving);
codec::BrickModel load_model(StoragePointer const& storage, std::string const& path);
io::BrickFile kind_of_file(AnyStorage const& storage, std::string const& path);
std::shared_ptr<Values> open_training_file(StoragePointer const& storage,
                                           io::ArrayFile const& array);
codec::BrickReport compress_array(Engine& engine, MPI_Comm comm, StoragePointer const& files,
                                  io::ArrayFile const& array, std::string const& path,
                                  codec::BrickOptions const& options,
                                  io::FileSaveOptions const& saving);
codec::BrickReport decompress_array(Engine& engine, MPI_Comm comm, StoragePointer const& files,
                                    std::string const& path, io::ArrayFile const& array,
                                    codec::BrickReadOptions const& options,
                                    io::FileSaveOptions const& saving);
std::unique_ptr<SlabConsumer> open_slabs(std::shared_ptr<SlabDevice> device,
                                         ArrayShape const& shape, StoragePointer const& storage,
                                         std::string const& path,
                                         codec::BrickOptions const& options,
                                         io::FileSaveOptions const& saving);
bool names_a_pipe(std::string const& path);
codec::BrickReport compress_piped(std::shared_ptr<SlabDevice> const& host,
                                  io::ArrayFile const& array, std::string const& path,
                                  codec::BrickOptions const& options,
                                  io::FileSaveOptions const& saving);
codec::BrickReport decompress_piped(Engine& engine, std::string const& path,
                                    io::ArrayFile const& array,
                                    codec::BrickReadOptions const& options,
                                    io::FileSaveOptions const& saving);

}  // namespace latkit::detail::bricks

#ifndef LATKIT_SEPARATE_COMPILATION
#include <latkit/io/bricks/detail/calls.hpp>
#endif
