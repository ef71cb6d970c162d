/* A C program outside the project. It uses each part of liblatkit, in the folder that it is given.
 */
#include <complex.h>
#include <latkit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int failures = 0;

static void check(int holds, char const* claim) {
  if (holds) return;
  (void)fprintf(stderr, "failed: %s (%s)\n", claim, latkit_last_message());
  ++failures;
}

#define CHECK(claim) check(claim, #claim)
#define CHECK_OK(call) check((call) == LATKIT_OK, #call)

static void use_codec(void) {
  enum { points = 40 * 30 };
  static double values[points];
  static double decoded[points];
  for (int i = 0; i < points; ++i) values[i] = sin(0.01 * i);
  latkit_array const array = {values, LATKIT_FLOAT64, .axes = 2, .extents = {40, 30}};
  latkit_stream* stream = NULL;
  void const* bytes = NULL;
  size_t size = 0;
  CHECK_OK(latkit_compress(&array, LATKIT_ABSOLUTE, 1e-4, NULL, 0, &stream));
  CHECK_OK(latkit_stream_bytes(stream, &bytes, &size));
  CHECK(size < sizeof values / 4);

  latkit_array back = {0};
  CHECK_OK(latkit_decompressed_shape(bytes, size, &back));
  CHECK(back.type == LATKIT_FLOAT64 && back.extents[0] == 40 && back.extents[1] == 30);
  back.data = decoded;
  CHECK_OK(latkit_decompress(bytes, size, NULL, &back));
  for (int i = 0; i < points; ++i) CHECK(fabs(decoded[i] - values[i]) <= 1e-4);
  CHECK(latkit_decompress(bytes, size - 1, NULL, &back) == LATKIT_ERROR_CORRUPT);
  latkit_stream_free(stream);
}

/* Integers with a bound for each of two components, in a file, and a model. */
static void use_codec_options(void) {
  char path[32];
  (void)snprintf(path, sizeof path, "array-%ld.lkb", (long)getpid());
  enum { nx = 70, ny = 40 };
  static int16_t values[ny][nx][2];
  static int16_t column[ny / 2][2];
  for (int i = 0; i < nx * ny * 2; ++i) {
    values[i / 2 / nx][i / 2 % nx][i % 2] = (int16_t)(1000 * sin(0.01 * i));
  }
  latkit_array const array = {values, LATKIT_INT16, 2, {nx, ny}, .components = 2};
  latkit_codec_options options = {.component_bounds = (double[]){0, 5}};
  latkit_model* model = NULL;
  CHECK_OK(latkit_model_train(&array, 1, &options, &model));
  options.model = model;
  latkit_stream_info info = {0};
  CHECK_OK(latkit_array_save(path, &array, &options, LATKIT_NO_SYNC, NULL));
  CHECK(latkit_array_save(path, &array, NULL, LATKIT_NO_OVERWRITE, NULL) != LATKIT_OK);
  CHECK_OK(latkit_array_describe(path, &info));
  CHECK(info.shape.type == LATKIT_INT16 && info.needs_model && info.largest_error <= 5);
  CHECK(info.component_bounds != NULL && info.component_bounds[1] == 5);

  latkit_array const box = {column, LATKIT_INT16, 2, {1, ny / 2}, .components = 2};
  latkit_decode_options reading = {.origin = (int64_t[]){66, 1}, .steps = (int64_t[]){1, 2}};
  CHECK(latkit_array_load(path, &reading, &box, NULL, NULL) == LATKIT_ERROR_USAGE);
  reading.model = model;
  CHECK_OK(latkit_array_load(path, &reading, &box, NULL, NULL));
  for (int y = 0; y < ny / 2; ++y) {
    int16_t const* const original = values[1 + 2 * y][66];
    CHECK(column[y][0] == original[0] && abs(column[y][1] - original[1]) <= 5);
  }
  latkit_model_free(model);
  CHECK(unlink(path) == 0);
}

static int stop_at_once(int64_t done, int64_t total, void* calls) {
  ++*(int*)calls;
  return done <= total;
}

/* Eigenvector j is constant, and has only component j. Returns the loaded set. */
static latkit_eigen* use_eigenvectors(void) {
  enum { count = 4, odd_sites = 4 * 4 * 4 * 8 };
  latkit_lattice_options const options = {.checkerboard = {1, 1, 1, 1, 0}};
  latkit_lattice* lattice = NULL;
  latkit_lattice_info box = {0};
  CHECK_OK(latkit_lattice_create(MPI_COMM_WORLD, 5, (int[]){4, 4, 4, 8, 2}, &options, &lattice));
  CHECK_OK(latkit_lattice_describe(lattice, &box));

  static float complex memory[count + 1][odd_sites][12];
  latkit_field vectors[count + 1];
  for (int j = 0; j <= count; ++j) {
    vectors[j] = (latkit_field){memory[j], LATKIT_COMPLEX64, box.odd_sites, .components = 12};
    for (int site = 0; site < odd_sites; ++site) memory[j][site][j] = I / sqrtf(odd_sites);
  }
  latkit_eigen* eigen = NULL;
  CHECK_OK(latkit_eigen_compress(lattice, (int[]){2, 2, 2, 2, 2}, vectors, (double[]){1, 2, 4, 8},
                                 count, count, 0, NULL, &eigen));
  CHECK_OK(latkit_cevec_save("eigenvectors", eigen, (int[]){1, 1, 1, 2}, LATKIT_ALL, 0));
  latkit_eigen_free(eigen);

  int calls = 0;
  latkit_set_progress(stop_at_once, &calls);
  CHECK(latkit_cevec_load("eigenvectors", lattice, LATKIT_ALL, 0, &eigen) == LATKIT_ERROR_IO);
  CHECK(calls > 0 && eigen == NULL);
  latkit_set_progress(NULL, NULL);
  CHECK(latkit_cevec_load("absent", lattice, LATKIT_ALL, 0, &eigen) != LATKIT_OK);
  CHECK(strstr(latkit_last_message(), "absent") != NULL);
  CHECK(latkit_cevec_load(NULL, lattice, LATKIT_ALL, 0, &eigen) == LATKIT_ERROR_USAGE);
  CHECK_OK(latkit_cevec_load("eigenvectors", lattice, LATKIT_ALL, LATKIT_KEEP_16BIT, &eigen));
  latkit_lattice_free(lattice);

  CHECK_OK(latkit_eigen_deflate(eigen, &vectors[count], &vectors[2], 1, LATKIT_ALL));
  for (int site = 0; site < box.odd_sites; ++site) {
    for (int c = 0; c < 12; ++c) {
      CHECK(cabsf(memory[count][site][c] - memory[2][site][c] / 4) < 1e-5F);
    }
  }
  return eigen;
}

static void use_links(void) {
  enum { sites = 2 * 2 * 2 * 12 };
  static _Alignas(16) double complex unit[sites][36];
  static _Alignas(16) double complex loaded[sites][36];
  for (int site = 0; site < sites; ++site) {
    for (int c = 0; c < 36; ++c) unit[site][c] = c % 9 % 4 == 0;
  }
  latkit_lattice* lattice = NULL;
  latkit_lattice_info box = {0};
  CHECK_OK(latkit_lattice_create(MPI_COMM_WORLD, 4, (int[]){2, 2, 2, 12}, NULL, &lattice));
  CHECK_OK(latkit_lattice_describe(lattice, &box));
  latkit_field const links = {unit, LATKIT_COMPLEX128, box.sites, .components = 36};
  latkit_field const back = {loaded, LATKIT_COMPLEX128, box.sites, .components = 36};

  double plaquette = 0;
  CHECK_OK(latkit_gauge_save("links", lattice, &links, LATKIT_NERSC, 64, 2, 0));
  CHECK_OK(latkit_gauge_load("links", lattice, &back, 0, 0));
  CHECK_OK(latkit_plaquette(lattice, &back, &plaquette));
  CHECK(fabs(plaquette - 1) < 1e-14);

  latkit_fields* fields = NULL;
  CHECK_OK(latkit_fields_open(MPI_COMM_WORLD, "fields", LATKIT_REPLACE, (int[]){2, 1, 1, 1}, 0,
                              &fields));
  unit[0][1] = box.rank + 1;
  CHECK_OK(latkit_fields_write(fields, "links", 0, lattice, NULL, &links, 0));
  CHECK_OK(latkit_fields_close(fields));
  latkit_fields_free(fields);
  CHECK_OK(latkit_fields_open(MPI_COMM_WORLD, "fields", LATKIT_READ, NULL, 0, &fields));
  CHECK_OK(latkit_fields_read(fields, "links", 0, lattice, NULL, &back, 0));
  for (int c = 0; c < 36; ++c) CHECK(loaded[0][c] == unit[0][c]);
  latkit_fields_free(fields);
  latkit_lattice_free(lattice);
}

int main(int argc, char** argv) {
  if (argc != 2 || chdir(argv[1]) != 0) return EXIT_FAILURE;
  use_codec();
  use_codec_options();
  MPI_Init(&argc, &argv);
  latkit_eigen* const eigen = use_eigenvectors();
  use_links();
  latkit_finalize();
  MPI_Finalize();
  /* A handle may outlive both. */
  latkit_eigen_info info;
  CHECK(latkit_eigen_describe(eigen, &info) == LATKIT_ERROR_USAGE);
  latkit_eigen_free(eigen);
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
