/* The C library's calls on padded arrays, in each type, against plain loops over the whole domain.
 * It is run on 1 to 4 ranks. usage: domains FOLDER */
#include <complex.h>
#include <latkit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NX = 6, NY = 5, NZ = 3, COMPONENTS = 2 };

static void fail(int line, char const* what) {
  fprintf(stderr, "line %d: %s; the last message is \"%s\"\n", line, what, latkit_last_message());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) CHECK((call) == LATKIT_OK)
#define REFUSED(call, part) \
  CHECK((call) == LATKIT_ERROR_USAGE && strstr(latkit_last_message(), part))

static int is_complex(latkit_type type) { return type >= LATKIT_COMPLEX64; }
static int is_single(latkit_type type) {
  return type == LATKIT_FLOAT32 || type == LATKIT_COMPLEX64;
}
static latkit_type type_of(int complex_numbers, int single) {
  return (latkit_type)(LATKIT_FLOAT32 + 2 * complex_numbers + !single);
}

/* An array of up to three axes. `low` and `size` include the ghosts. */
typedef struct {
  latkit_padded padded;
  int low[3];
  int size[3];
} Array;

static Array make_array(latkit_domain const* domain, latkit_type type, int ghosts, int components,
                        int by_site) {
  latkit_domain_info info;
  OK(latkit_domain_describe(domain, &info));
  Array array = {{.domain = domain,
                  .type = type,
                  .components = components,
                  .axes_before_components = by_site ? 0 : info.axes},
                 {0},
                 {1, 1, 1}};
  for (int axis = 0; axis < info.axes; ++axis) {
    array.padded.ghosts[axis] = ghosts;
    array.low[axis] = info.origin[axis] - ghosts;
    array.size[axis] = info.local_extents[axis] + 2 * ghosts;
  }
  array.padded.data = calloc(array.size[0] * array.size[1] * array.size[2] * components + 1, 16);
  return array;
}

typedef double complex (*Formula)(int x, int y, int z, int c);

/* Sets the sites to `formula`. With `compare`, it checks them instead, and `reach` layers of
 * ghosts. */
static void visit(Array const* array, Formula formula, int compare, int reach) {
  latkit_padded const* const p = &array->padded;
  int const* const size = array->size;
  int const sites = size[0] * size[1] * size[2];
  if (size[0] == 2 * p->ghosts[0] || size[1] == 2 * p->ghosts[1]) return;
  for (int i = 0; i < sites * p->components; ++i) {
    int const site = p->axes_before_components == 0 ? i / p->components : i % sites;
    int const c = p->axes_before_components == 0 ? i % p->components : i / sites;
    int const at[3] = {site % size[0], site / size[0] % size[1], site / size[0] / size[1]};
    int inside = 1;
    for (int axis = 0; axis < 3; ++axis) {
      int const skipped = p->ghosts[axis] - reach;
      inside &= at[axis] >= skipped && at[axis] < size[axis] - skipped;
    }
    if (!inside) continue;
    double complex const value =
        formula(array->low[0] + at[0], array->low[1] + at[1], array->low[2] + at[2], c);
    int const parts = 1 + is_complex(p->type);
    for (int part = 0; part < parts; ++part) {
      double const wanted = part == 0 ? creal(value) : cimag(value);
      float* const single = (float*)p->data + parts * i + part;
      double* const wide = (double*)p->data + parts * i + part;
      if (compare) {
        CHECK(is_single(p->type) ? fabs(*single - wanted) < 2e-4 : fabs(*wide - wanted) < 1e-11);
      } else if (is_single(p->type)) {
        *single = (float)wanted;
      } else {
        *wide = wanted;
      }
    }
  }
}

static void assign(Array const* array, Formula formula) { visit(array, formula, 0, 0); }
static void compare(Array const* array, Formula formula) { visit(array, formula, 1, 0); }

/* The formulas. These two say whether values and factors have imaginary parts. */
static int complex_values, complex_factors;

static double complex value(int x, int y, int z, int c) {
  return (x * x - 3 * y + z * x - c) / 8.0 + complex_values * I * (y * z - x + 2 * c) / 4.0;
}

/* Periodic along x, with a mirror along y, and 2 below and 3 above z. */
static double complex beyond(int x, int y, int z, int c) {
  if (z < 0 || z >= NZ) return z < 0 ? 2 : 3;
  return value((x + NX) % NX, y < 0 ? -1 - y : y < NY ? y : 2 * NY - 1 - y, z, c);
}

/* On the subdomain (z, x): a stencil's weights, or three bands along x. */
static double complex factor(int z, int x, int unused, int k) {
  (void)unused;
  return (k == 1 ? 4 : (x - z * k) / 8.0) + complex_factors * I * (k + z) / 4.0;
}

static int const offsets[3][3] = {{-1, 1, 0}, {0, 0, 0}, {1, -1, 1}};

static double complex stencils(int x, int y, int z, int c) {
  double complex sum = 0;
  for (int s = 0; s < 3; ++s) {
    sum += (factor(z, x, 0, s) + factor(1, 2, 0, s)) *
           beyond(x + offsets[s][0], y + offsets[s][1], z + offsets[s][2], c);
  }
  return sum;
}

static double complex product(int x, int y, int z, int c) {
  double complex sum = 0;
  for (int k = 0; k < 3; ++k) sum += factor(z, x, 0, k) * beyond(x + k - 1, y, z, c);
  return sum;
}

/* On the subdomain (z, x). */
static double complex products_along_y(int z, int x, int unused, int c) {
  double complex sum = unused;
  for (int y = 0; y < NY; ++y) sum += product(x, y, z, c);
  return sum;
}

/* Three modes along x, and all along y. */
static double complex mode(int kx, int ky, int z, int c) {
  double complex sum = 0;
  if (complex_values && kx == 2) kx = -1;
  for (int i = 0; i < NX * NY; ++i) {
    double const turns = (double)kx * (i % NX) / NX + (double)ky * (i / NX) / NY;
    sum += value(i % NX, i / NX, z, c) * cexp(-2 * acos(-1) * I * turns);
  }
  return sum / (NX * NY);
}

static double complex smoothed(int x, int y, int z, int c) {
  double complex sum = 0;
  for (int i = 0; i < 3 * NY; ++i) {
    int const kx = complex_values && i % 3 == 2 ? -1 : i % 3;
    double const turns = (double)kx * x / NX + (double)(i / 3) * y / NY;
    sum += (complex_values || kx == 0 ? 1 : 2) * mode(i % 3, i / 3, z, c) *
           cexp(2 * acos(-1) * I * turns);
  }
  return sum;
}

static void check_halo(Array const* f) {
  latkit_boundary const lower[3] = {
      {0}, {.kind = LATKIT_MIRROR}, {.kind = LATKIT_FIXED, .value = {2}}};
  latkit_boundary const upper[3] = {
      {0}, {.kind = LATKIT_MIRROR}, {.kind = LATKIT_FIXED, .value = {3}}};
  Array const other = make_array(f->padded.domain, f->padded.type, 1, 3, 1);
  latkit_padded const both[2] = {f->padded, other.padded};
  latkit_halo* halo;
  assign(&other, value);
  REFUSED(latkit_halo_create(both, NULL, NULL, upper, 0, &halo), "one end");
  OK(latkit_halo_create(both, NULL, lower, upper, 0, &halo));
  OK(latkit_halo_begin(halo, both, 2));
  REFUSED(latkit_halo_exchange(halo, both, 2), "not been waited for");
  OK(latkit_halo_wait(halo));
  visit(f, beyond, 1, 1);
  visit(&other, beyond, 1, 1);
  latkit_halo_free(halo);
  free(other.padded.data);
}

static void check_reductions(Array const* f) {
  double complex sum = 0;
  double squares = 0, low = 0, high = 0, largest = 0, result[2];
  for (int i = 0; i < NX * NY * NZ * COMPONENTS; ++i) {
    double complex const term = value(i % NX, i / NX % NY, i / NX / NY % NZ, i / NX / NY / NZ);
    sum += term;
    squares += creal(conj(term) * term);
    low = fmin(low, creal(term));
    high = fmax(high, creal(term));
    largest = fmax(largest, cabs(term));
  }
  for (int flags = 0; flags <= LATKIT_REPRODUCIBLE; flags += LATKIT_REPRODUCIBLE) {
    OK(latkit_sum(&f->padded, flags, result));
    CHECK(result[0] == creal(sum) && result[1] == cimag(sum));
    OK(latkit_inner_product(&f->padded, &f->padded, flags, result));
    CHECK(result[0] == squares && result[1] == 0);
  }
  OK(latkit_largest_magnitude(&f->padded, result));
  CHECK(fabs(result[0] - largest) < 1e-14);
  if (complex_values) {
    REFUSED(latkit_minimum(&f->padded, result), "complex");
    return;
  }
  OK(latkit_minimum(&f->padded, &result[0]));
  OK(latkit_maximum(&f->padded, &result[1]));
  CHECK(result[0] == low && result[1] == high);
}

static void check_factors(latkit_domain const* zx, Array const* f, Array const* out,
                          char const* path) {
  latkit_type const type = f->padded.type;
  Array const factors =
      make_array(zx, type_of(complex_factors, is_single(type)), 0, 3, complex_factors);
  Array const sums = make_array(zx, type, 1, COMPONENTS, 0);
  double real[3], imaginary[3];
  for (int s = 0; s < 3; ++s) {
    real[s] = creal(factor(1, 2, 0, s));
    imaginary[s] = cimag(factor(1, 2, 0, s));
  }
  assign(&factors, factor);
  latkit_stencil const constant = {3, offsets[0], real, complex_factors ? imaginary : NULL, NULL};
  latkit_stencil const varying = {3, offsets[0], NULL, NULL, &factors.padded};
  OK(latkit_stencil_apply(&constant, &out->padded, &f->padded, 0));
  OK(latkit_stencil_apply(&varying, &out->padded, &f->padded, LATKIT_ACCUMULATE));
  compare(out, stencils);
  REFUSED(latkit_stencil_apply(&constant, &sums.padded, &f->padded, 0), "nor on a subdomain");

  int const bands[2] = {1, 1};
  latkit_matrices* matrices;
  latkit_solver* solver;
  OK(latkit_matrices_create(f->padded.domain, 0, &factors.padded, bands, LATKIT_CYCLIC, &matrices));
  OK(latkit_solver_create(f->padded.domain, 0, &factors.padded, bands, LATKIT_CYCLIC, &solver));
  OK(latkit_matrices_apply(matrices, &out->padded, &f->padded, 0));
  compare(out, product);
  OK(latkit_solver_solve(solver, &out->padded, &out->padded));
  compare(out, value);
  OK(latkit_matrices_apply(matrices, &sums.padded, &f->padded, 0));
  compare(&sums, products_along_y);
  latkit_padded mistyped = out->padded;
  mistyped.type = type_of(complex_values, !is_single(type));
  REFUSED(latkit_solver_solve(solver, &mistyped, &mistyped), "cannot act on");
  latkit_matrices_free(matrices);
  latkit_solver_free(solver);
  REFUSED(latkit_solver_create(f->padded.domain, 3, &factors.padded, bands, 0, &solver),
          "no axis 3");
  CHECK(solver == NULL);

  /* Of four ranks, two hold each box of it. */
  OK(latkit_checkpoint_save(path, &sums.padded, NULL, LATKIT_NO_SYNC));
  assign(&sums, value);
  OK(latkit_checkpoint_load(path, &sums.padded, 0, NULL));
  compare(&sums, products_along_y);
  free(factors.padded.data);
  free(sums.padded.data);
}

static void check_fourier(latkit_domain const* spectrum, Array const* f, Array const* out) {
  Array const modes = make_array(spectrum, type_of(1, is_single(f->padded.type)), 1, COMPONENTS, 1);
  latkit_fourier* fourier;
  OK(latkit_fourier_create(f->padded.domain, spectrum, f->padded.type, (int[]){0, 1}, 2,
                           LATKIT_SCALE_FORWARD, LATKIT_NO_MEASURE, &fourier));
  OK(latkit_fourier_forward(fourier, &modes.padded, &f->padded));
  compare(&modes, mode);
  OK(latkit_fourier_backward(fourier, &out->padded, &modes.padded));
  compare(out, smoothed);
  latkit_fourier_free(fourier);
  free(modes.padded.data);
}

/* On latkit's own cuts, and in the other precision. */
static void check_checkpoint(latkit_domain const* recut, Array const* f, char const* path) {
  Array const loaded =
      make_array(recut, type_of(complex_values, !is_single(f->padded.type)), 2, COMPONENTS, 1);
  int64_t const step = 12;
  latkit_attributes* attributes;
  latkit_attribute found;
  char const* name;
  OK(latkit_attributes_create(&attributes));
  OK(latkit_attributes_set(attributes, &(latkit_attribute){"step", LATKIT_INTEGER, &step, 1}));
  OK(latkit_attributes_set(attributes, &(latkit_attribute){"run", LATKIT_TEXT, "ions", 3}));
  OK(latkit_checkpoint_save(path, &f->padded, attributes, LATKIT_NO_SYNC));
  latkit_attributes_free(attributes);
  OK(latkit_checkpoint_load(path, &loaded.padded, 0, &attributes));
  compare(&loaded, value);
  OK(latkit_attributes_get(attributes, "step", &found));
  CHECK(found.kind == LATKIT_INTEGER && *(int64_t const*)found.values == step);
  OK(latkit_attributes_name(attributes, 0, &name));
  OK(latkit_attributes_get(attributes, name, &found));
  CHECK(found.kind == LATKIT_TEXT && found.count == 3 && strcmp(found.values, "ion") == 0);
  OK(latkit_attributes_name(attributes, 2, &name));
  CHECK(name == NULL);
  latkit_attributes_free(attributes);
  free(loaded.padded.data);

  char header[128] = {0};
  FILE* const file = fopen(path, "rb");
  CHECK(file != NULL && fread(header, 1, sizeof header - 1, file) == sizeof header - 1);
  CHECK(strstr(header + 10, "'shape': (3, 5, 6, 2)") != NULL);
  fclose(file);
}

/* One rank's mistake reaches all. */
static void check_refusals(latkit_domain const* domain, int is_last, char const* path) {
  int const extents[3] = {NX, NY, NZ};
  latkit_domain* none;
  latkit_padded const array = {
      .domain = domain, .type = LATKIT_FLOAT64, .components = is_last ? -1 : 1, .data = &none};
  latkit_domain_options const beside = {.origin = (int[]){is_last, 0, 0}, .local_extents = extents};
  REFUSED(latkit_domain_create(MPI_COMM_WORLD, is_last ? 7 : 3, extents, NULL, &none),
          "1 to 6 axes");
  REFUSED(latkit_domain_create(MPI_COMM_WORLD, 3, extents, &beside, &none), "do not form a grid");
  REFUSED(latkit_domain_select(domain, (int[]){0, is_last ? 0 : 1}, 2, &none), "given twice");
  REFUSED(latkit_domain_resize(domain, (int[]){NX, 0, NZ}, &none), "extents must be");
  REFUSED(latkit_checkpoint_save(path, &array, NULL, 0), "-1 components");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  CHECK(argc == 2);
  char path[4096];
  snprintf(path, sizeof path, "%s/domains.npy", argv[1]);
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  /* The ranks are in no regular order, and of three, one has nothing. */
  static int const cuts[4][4] = {{0, NX}, {0, 1, NX}, {0, 4, 4, NX}, {0, 2, NX}};
  int const place = (rank + 1) % ranks;
  int const part = ranks == 4 ? place % 2 : place;
  int const y = ranks == 4 ? 3 * (place / 2) : 0;
  int const origin[3] = {cuts[ranks - 1][part], y, 0};
  int const box[3] = {cuts[ranks - 1][part + 1] - origin[0], ranks == 4 && y == 0 ? 3 : NY - y, NZ};
  latkit_domain *domain, *zx, *spectrum, *recut;
  latkit_domain_options const own = {.origin = origin, .local_extents = box};
  latkit_domain_options const along_z = {.ranks = (int[]){1, 1, 0}};
  OK(latkit_domain_create(MPI_COMM_WORLD, 3, (int[]){NX, NY, NZ}, &own, &domain));
  OK(latkit_domain_create(MPI_COMM_WORLD, 3, (int[]){NX, NY, NZ}, &along_z, &recut));
  OK(latkit_domain_select(domain, (int[]){2, 0}, 2, &zx));
  OK(latkit_domain_resize(domain, (int[]){3, NY, NZ}, &spectrum));
  latkit_domain_info info;
  OK(latkit_domain_describe(domain, &info));
  CHECK(memcmp(info.origin, origin, sizeof origin) == 0 &&
        memcmp(info.local_extents, box, sizeof box) == 0);

  for (int i = 0; i < 8; ++i) {
    complex_values = i % 2;
    latkit_type const type = type_of(complex_values, i / 2 % 2);
    Array const f = make_array(domain, type, 1, COMPONENTS, i / 4);
    Array const out = make_array(domain, type, 0, COMPONENTS, i % 3 == 0);
    assign(&f, value);
    check_halo(&f);
    check_reductions(&f);
    for (complex_factors = 0; complex_factors <= complex_values; ++complex_factors)
      check_factors(zx, &f, &out, path);
    if (latkit_has_fourier()) check_fourier(spectrum, &f, &out);
    check_checkpoint(recut, &f, path);
    free(f.padded.data);
    free(out.padded.data);
  }
  check_refusals(domain, rank == ranks - 1, path);
  latkit_domain_free(domain);
  latkit_domain_free(zx);
  latkit_domain_free(spectrum);
  latkit_domain_free(recut);
  latkit_finalize();
  MPI_Finalize();
  return 0;
}
