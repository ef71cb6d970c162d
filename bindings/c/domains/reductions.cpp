// Reductions in the C interface.
#include <latkit/lattice/reductions.hpp>

#include "padded_array.hpp"

namespace latkit::c {
namespace {

latkit_status find_extreme(latkit_padded const* given, bool is_maximum, double* result) {
  return call([&] {
    required(result, "the result");
    PaddedArray const array(given, "the array");
    if (is_complex(array.type())) refuse("a complex array has no minimum or maximum");
    auto const find = [&](auto const& field) {
      return is_maximum ? maximum(Device(), field) : minimum(Device(), field);
    };
    *result =
        array.type() == LATKIT_FLOAT32 ? find(array.field<float>()) : find(array.field<double>());
  });
}

SumOptions sum_options(int flags) {
  return {Flags(flags, LATKIT_REPRODUCIBLE).has(LATKIT_REPRODUCIBLE)};
}

void store_sum(Kokkos::complex<double> const& total, double* result) {
  result[0] = total.real();
  result[1] = total.imag();
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_minimum(latkit_padded const* array, double* result) {
  return find_extreme(array, false, result);
}

latkit_status latkit_maximum(latkit_padded const* array, double* result) {
  return find_extreme(array, true, result);
}

latkit_status latkit_largest_magnitude(latkit_padded const* array, double* result) {
  return call([&] {
    required(result, "the result");
    PaddedArray const values(array, "the array");
    *result = with_number(values.type(), [&]<class T>(T) {
      return latkit::largest_magnitude(Device(), values.field<T>());
    });
  });
}

latkit_status latkit_sum(latkit_padded const* array, int flags, double result[2]) {
  return call([&] {
    required(result, "the result");
    PaddedArray const values(array, "the array");
    with_number(values.type(), [&]<class T>(T) {
      store_sum(latkit::sum(Device(), values.field<T>(), sum_options(flags)), result);
    });
  });
}

latkit_status latkit_inner_product(latkit_padded const* a, latkit_padded const* b, int flags,
                                   double result[2]) {
  return call([&] {
    required(result, "the result");
    PaddedArray const left(a, "the first array");
    PaddedArray const right(b, "the second array");
    right.require_type(left.type());
    with_number(left.type(), [&]<class T>(T) {
      store_sum(
          latkit::inner_product(Device(), left.field<T>(), right.field<T>(), sum_options(flags)),
          result);
    });
  });
}
