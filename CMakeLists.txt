# For FetchContent and add_subdirectory: defines latkit::latkit, and compiles nothing. The project's
# own build is Meson's.
cmake_minimum_required(VERSION 3.22)
project(latkit LANGUAGES CXX)

include(tools/package/latkitUsage.cmake)
option(LATKIT_ISAL "CRC-32 through ISA-L, if that is found" ON)
option(LATKIT_FFT "Fourier transforms through FFTW, cuFFT or hipFFT, where found" ON)

add_library(latkit INTERFACE)
add_library(latkit::latkit ALIAS latkit)
latkit_set_usage(latkit "${PROJECT_SOURCE_DIR}/include" "${LATKIT_ISAL}" missing)
if(missing)
  message(FATAL_ERROR "latkit needs ${missing}")
endif()
if(LATKIT_FFT)
  latkit_add_fft(latkit)
endif()
