# Gives the interface library `target` latkit's headers and dependencies, or names in the variable
# `missing_variable` what is not found. It takes the project's own Kokkos and MPI where those are
# already known; a CUDA or HIP Kokkos brings its compiler flags with it.
#
# A macro, since Kokkos's package sets variables and properties that its caller's targets need.
macro(latkit_set_usage target include_folder wants_isal missing_variable)
  if(NOT TARGET Kokkos::kokkos)
    find_package(Kokkos QUIET HINTS ${latkit_kokkos_hint})
  endif()
  if(NOT TARGET MPI::MPI_CXX)
    find_package(MPI QUIET COMPONENTS CXX)
  endif()
  find_package(ZLIB QUIET)
  find_package(Threads QUIET)
  find_path(latkit_XXHASH_INCLUDE_DIR xxhash.h)

  set(${missing_variable} "")
  if(NOT TARGET Kokkos::kokkos OR (Kokkos_VERSION AND Kokkos_VERSION VERSION_LESS 4.4))
    set(${missing_variable} "Kokkos 4.4 or later; add its prefix to CMAKE_PREFIX_PATH")
  elseif(NOT TARGET MPI::MPI_CXX)
    set(${missing_variable} "MPI")
  elseif(NOT TARGET ZLIB::ZLIB OR NOT TARGET Threads::Threads)
    set(${missing_variable} "zlib and threads")
  elseif(NOT latkit_XXHASH_INCLUDE_DIR)
    set(${missing_variable} "xxhash.h; add its prefix to CMAKE_PREFIX_PATH")
  else()
    latkit_add_found(${target} "${include_folder}" "${wants_isal}")
  endif()
endmacro()

function(latkit_add_found target include_folder wants_isal)
  target_include_directories(${target} SYSTEM INTERFACE "${include_folder}"
    "${latkit_XXHASH_INCLUDE_DIR}")
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_compile_definitions(${target} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(${target} INTERFACE Kokkos::kokkos MPI::MPI_CXX ZLIB::ZLIB Threads::Threads)

  # Under nvcc on Arm, xxHash is linked instead of compiled in.
  find_library(latkit_XXHASH_LIBRARY xxhash)
  if(latkit_XXHASH_LIBRARY)
    target_link_libraries(${target} INTERFACE "${latkit_XXHASH_LIBRARY}")
  endif()

  if(wants_isal)
    find_path(latkit_ISAL_INCLUDE_DIR isa-l/crc.h)
    find_library(latkit_ISAL_LIBRARY isal)
    if(latkit_ISAL_INCLUDE_DIR AND latkit_ISAL_LIBRARY)
      target_include_directories(${target} SYSTEM INTERFACE "${latkit_ISAL_INCLUDE_DIR}")
      target_compile_definitions(${target} INTERFACE LATKIT_HAVE_ISAL)
      target_link_libraries(${target} INTERFACE "${latkit_ISAL_LIBRARY}")
    endif()
  endif()
endfunction()
