/* The part of latkit.h that computes on a solver's own padded arrays: halos, stencils, reductions,
 * matrices, Fourier transforms and checkpoints. docs/guide/c-arrays.md shows its use.
 *
 * The functions that a time step calls are marked "checks locally". They add no reduction to agree
 * on their arguments, so a rank whose own arguments are wrong fails alone, and should abort. */
#ifndef LATKIT_DOMAINS_H
#define LATKIT_DOMAINS_H

#ifndef LATKIT_H
#error "include <latkit.h>"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */

enum { LATKIT_MAX_AXES = 6 };

/* More options, which are joined by `|`. */
enum {
  LATKIT_ACCUMULATE = 1 << 20,    /* add the result to the output */
  LATKIT_INTERIOR_ONLY = 1 << 21, /* compute only the sites that read no ghost */
  LATKIT_BOUNDARY_ONLY = 1 << 22, /* compute only the others */
  LATKIT_NO_CORNERS = 1 << 23,    /* leave the ghosts that are outside the box on several axes */
  LATKIT_REPRODUCIBLE = 1 << 24,  /* a sum's bits depend on no rank, thread or back end */
  LATKIT_CYCLIC = 1 << 25,        /* a matrix's bands wrap around the ends of the axis */
  LATKIT_ADJOINT = 1 << 26,       /* take the conjugate transpose of each matrix */
  LATKIT_NO_MEASURE = 1 << 27     /* FFTW guesses its algorithm, and so repeats its bits */
};

/* ---- Domains ---- */

/* A lattice of 1 to 6 axes without a checkerboard, and each rank's box of it. */
typedef struct latkit_domain latkit_domain;

/* Each member is NULL, or has an entry for each axis. All ranks give the same members. */
typedef struct latkit_domain_options {
  int const* origin;        /* of this rank's box; the boxes must form a grid, in any order */
  int const* local_extents; /* of this rank's box */
  int const* position;      /* with a box: its place in the grid, if empty boxes leave that open */
  int const* ranks;         /* without a box: the ranks along each axis; latkit chooses for a 0 */
} latkit_domain_options;

typedef struct latkit_domain_info {
  int axes;
  int extents[LATKIT_MAX_AXES];
  int ranks[LATKIT_MAX_AXES];
  int origin[LATKIT_MAX_AXES];        /* of this rank's box */
  int local_extents[LATKIT_MAX_AXES]; /* of this rank's box */
} latkit_domain_info;

/* Shares `extents` among the ranks of `comm`, which it duplicates. `options` may be NULL. */
latkit_status latkit_domain_create(MPI_Comm comm, int axes, int const* extents,
                                   latkit_domain_options const* options, latkit_domain** domain);
/* The same for a communicator as Fortran has it. */
latkit_status latkit_domain_create_fortran(MPI_Fint comm, int axes, int const* extents,
                                           latkit_domain_options const* options,
                                           latkit_domain** domain);
/* The subdomain of the `count` axes `kept`, in that order, cut as `domain` is. Ranks that differ
 * only along the other axes each hold a copy of the same box. */
latkit_status latkit_domain_select(latkit_domain const* domain, int const* kept, int count,
                                   latkit_domain** subdomain);
/* The same grid of ranks with other `extents`, as for the modes of a Fourier transform. An axis
 * whose extent stays keeps its cuts. */
latkit_status latkit_domain_resize(latkit_domain const* domain, int const* extents,
                                   latkit_domain** resized);
/* Local. */
latkit_status latkit_domain_describe(latkit_domain const* domain, latkit_domain_info* info);
void latkit_domain_free(latkit_domain* domain);

/* ---- The caller's arrays ---- */

/* A dense array of this rank's box and its ghosts, with axis 0 fastest. Zeros are the defaults. A
 * build for a GPU copies host arrays there and back in each call. */
typedef struct latkit_padded {
  void* data;                  /* the first ghost */
  latkit_domain const* domain; /* it must live while this description is used */
  latkit_type type;            /* real or complex */
  latkit_memory memory;
  int ghosts[LATKIT_MAX_AXES]; /* on both sides of each axis */
  int components;              /* on each site; 0 is 1 */
  /* So many axes run faster than the components. Halos, reductions and checkpoints need none or
   * all. */
  int axes_before_components;
} latkit_padded;

/* Local. Sets the ghosts and components of an `array` that has its other members, from the `shape`
 * of the caller's array, fastest index first. It has an index for each axis, and may have another
 * for the components. */
latkit_status latkit_padded_set_shape(latkit_padded* array, int64_t const* shape, int indices);

/* ---- Halos ---- */

typedef struct latkit_halo latkit_halo;

typedef enum {
  LATKIT_PERIODIC = 0,   /* f(x + extent) = value f(x), where a value of 0 stands for 1 */
  LATKIT_KEPT,           /* nothing is written, so the caller's values stay */
  LATKIT_FIXED,          /* the value, in every component */
  LATKIT_MIRROR,         /* f(-1) = value f(0), for a value of 1 or -1, where 0 stands for 1 */
  LATKIT_MIRROR_AT_SITE, /* f(-1) = value f(1), likewise */
  LATKIT_MAPPED          /* as `map` says */
} latkit_boundary_kind;

/* Replaces a global `point` beyond the edge by a nearer one that it takes its value from. It may
 * change the complex factor `phase` from 1; with 0, the value is zero and no point is read. */
typedef void (*latkit_map)(int* point, double* phase, void* context);

typedef struct latkit_boundary {
  latkit_boundary_kind kind;
  double value[2]; /* real and imaginary part */
  latkit_map map;  /* is called only while the halo is made, and must not call latkit or MPI */
  void* context;
} latkit_boundary;

/* Plans the exchange for arrays with the domain and ghosts of `like`, whose data is not used. The
 * next three are NULL, or have an entry for each axis: `widths`, the layers to fill, by default
 * all; `boundaries`, by default periodic; and `upper`, other rules for the upper ends, of which a
 * periodic or mapped one must equal that of the lower end. Takes LATKIT_NO_CORNERS. */
latkit_status latkit_halo_create(latkit_padded const* like, int const* widths,
                                 latkit_boundary const* boundaries, latkit_boundary const* upper,
                                 int flags, latkit_halo** halo);
/* Fills the ghosts of `count` arrays of one type, with one message for each peer. Checks locally.
 */
latkit_status latkit_halo_exchange(latkit_halo* halo, latkit_padded const* arrays, int count);
/* The same in two halves. In between, the caller may use the arrays' own sites, but neither their
 * ghosts nor this halo. Waiting with nothing begun does nothing, and freeing waits. */
latkit_status latkit_halo_begin(latkit_halo* halo, latkit_padded const* arrays, int count);
latkit_status latkit_halo_wait(latkit_halo* halo);
void latkit_halo_free(latkit_halo* halo);

/* ---- Stencils ---- */

/* out(x) is the sum over s of weight_s(x) in(x + offset_s), for each component. It has either
 * `weights` or `coefficients`. */
typedef struct latkit_stencil {
  int points;
  int const* offsets;              /* [points][axes of the output] */
  double const* weights;           /* [points] */
  double const* imaginary_weights; /* [points], or NULL */
  /* Component s is the weight of offset s at the output's site. In the arrays' precision, and on
   * their domain or a subdomain. */
  latkit_padded const* coefficients;
} latkit_stencil;

/* Local. The input has the type of the output, may be on a subdomain, and its ghosts are read as
 * they are. Takes LATKIT_ACCUMULATE, and LATKIT_INTERIOR_ONLY or LATKIT_BOUNDARY_ONLY. */
latkit_status latkit_stencil_apply(latkit_stencil const* stencil, latkit_padded const* out,
                                   latkit_padded const* in, int flags);

/* ---- Reductions ----
 * They cover all sites and components, but no ghosts, compute in double, and check locally. */

/* Of a real array. NaN if it holds one. */
latkit_status latkit_minimum(latkit_padded const* array, double* result);
latkit_status latkit_maximum(latkit_padded const* array, double* result);
/* The largest absolute value. NaN if the array holds one. */
latkit_status latkit_largest_magnitude(latkit_padded const* array, double* result);
/* `result` gets the real and the imaginary part. Takes LATKIT_REPRODUCIBLE. */
latkit_status latkit_sum(latkit_padded const* array, int flags, double result[2]);
/* The same of conj(a) b, for arrays of one type. */
latkit_status latkit_inner_product(latkit_padded const* a, latkit_padded const* b, int flags,
                                   double result[2]);

/* ---- Matrices along an axis ----
 * `entries` is on `domain` or a subdomain that has `axis`, and the matrix differs along its other
 * axes. A site's coordinate along `axis` is a row. If `bands` is NULL, component j is the entry in
 * column j. Otherwise it has the numbers of diagonals below and above the main one, and component k
 * of row i is in column i - bands[0] + k. The entries are copied. Making either handle takes
 * LATKIT_CYCLIC and LATKIT_ADJOINT. Arrays have the entries' precision, and are complex if those
 * are. */

typedef struct latkit_matrices latkit_matrices;
typedef struct latkit_solver latkit_solver;

latkit_status latkit_matrices_create(latkit_domain const* domain, int axis,
                                     latkit_padded const* entries, int const* bands, int flags,
                                     latkit_matrices** matrices);
/* out = A in. Either may be on a subdomain: the products are summed along the axes that only the
 * output lacks. Takes LATKIT_ACCUMULATE. Checks locally. */
latkit_status latkit_matrices_apply(latkit_matrices const* matrices, latkit_padded const* out,
                                    latkit_padded const* in, int flags);
void latkit_matrices_free(latkit_matrices* matrices);

/* Factorises the matrices, and fails if one is singular. */
latkit_status latkit_solver_create(latkit_domain const* domain, int axis,
                                   latkit_padded const* entries, int const* bands, int flags,
                                   latkit_solver** solver);
/* Solves A x = b, where `x` may be `b`. Checks locally. */
latkit_status latkit_solver_solve(latkit_solver const* solver, latkit_padded const* x,
                                  latkit_padded const* b);
void latkit_solver_free(latkit_solver* solver);

/* ---- Fourier transforms ---- */

typedef struct latkit_fourier latkit_fourier;

/* Which direction is divided by the number of grid points along the transformed axes. */
typedef enum {
  LATKIT_SCALE_FORWARD = 0, /* so modes are amplitudes */
  LATKIT_SCALE_BACKWARD,    /* as in NumPy */
  LATKIT_SCALE_UNITARY,     /* both, by the square root */
  LATKIT_SCALE_NONE         /* as in FFTW */
} latkit_scaling;

/* Local. 1 if the library was built with FFTW, cuFFT or hipFFT, which a plan needs, or else 0. */
int latkit_has_fourier(void); /* NOLINT(modernize-redundant-void-arg) */

/* Plans transforms along `count` `axes`, between values of `type` on `grid` and complex numbers of
 * that precision on `modes`. For real values, axes[0] has only the wave numbers from 0 up; all
 * other axes have 0, 1, 2 and so on, and then the negative ones. There may be fewer modes than the
 * grid resolves, as for the 3/2 rule. Takes LATKIT_NO_MEASURE. */
latkit_status latkit_fourier_create(latkit_domain const* grid, latkit_domain const* modes,
                                    latkit_type type, int const* axes, int count,
                                    latkit_scaling scaling, int flags, latkit_fourier** fourier);
/* With the factor exp(-2 pi i k x / n). Checks locally. */
latkit_status latkit_fourier_forward(latkit_fourier const* fourier, latkit_padded const* modes,
                                     latkit_padded const* values);
/* Checks locally. */
latkit_status latkit_fourier_backward(latkit_fourier const* fourier, latkit_padded const* values,
                                      latkit_padded const* modes);
void latkit_fourier_free(latkit_fourier* fourier);

/* ---- Checkpoints ---- */

/* Values by name. Its functions are local. */
typedef struct latkit_attributes latkit_attributes;

typedef enum {
  LATKIT_INTEGER = 0, /* one int64_t */
  LATKIT_REAL,        /* one double */
  LATKIT_TEXT,        /* `count` bytes */
  LATKIT_INTEGERS,    /* `count` int64_t */
  LATKIT_REALS        /* `count` doubles */
} latkit_attribute_kind;

typedef struct latkit_attribute {
  char const* name;
  latkit_attribute_kind kind;
  void const* values;
  int64_t count;
} latkit_attribute;

latkit_status latkit_attributes_create(latkit_attributes** attributes);
/* Copies `attribute`, in place of any of that name. */
latkit_status latkit_attributes_set(latkit_attributes* attributes,
                                    latkit_attribute const* attribute);
/* Fails if there is none called `name`. The pointers in `attribute` are good until the next change,
 * and text ends in a null. */
latkit_status latkit_attributes_get(latkit_attributes const* attributes, char const* name,
                                    latkit_attribute* attribute);
/* Sets `name` to that of attribute `number`, from 0, or to NULL after the last. */
latkit_status latkit_attributes_name(latkit_attributes const* attributes, int number,
                                     char const** name);
void latkit_attributes_free(latkit_attributes* attributes);

/* Saves an array without its ghosts as one .npy file, atomically, with the `attributes` of the rank
 * that has the first box, or NULL. Takes LATKIT_NO_SYNC and LATKIT_NO_OVERWRITE. */
latkit_status latkit_checkpoint_save(char const* path, latkit_padded const* array,
                                     latkit_attributes const* attributes, int flags);
/* Fills an array, but not its ghosts, from a file in either precision. Unless `attributes` is NULL,
 * it gets a new handle. Takes LATKIT_NO_VERIFY. */
latkit_status latkit_checkpoint_load(char const* path, latkit_padded const* array, int flags,
                                     latkit_attributes** attributes);

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
