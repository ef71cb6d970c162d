/* latkit's C interface; docs/guide/c.md shows its use. Link with liblatkit.
 *
 * - A function that can fail returns a status, and leaves its cause in latkit_last_message(). No
 *   exception crosses this interface. After a failure, a handle that was to be made is NULL.
 * - A function that takes a communicator, a lattice, or a handle made from one is collective, and
 *   fails on all ranks alike, unless it is marked local. The caller starts MPI for those.
 * - The first call that needs Kokkos starts it, unless it is running.
 * - Every call blocks. It waits for the GPU before it starts, and its results are then complete.
 * - Any thread may call, if MPI's thread level allows that. The calls run one at a time,
 *   except those on chunks.
 * - Handles may be freed in any order, and after MPI or Kokkos has stopped. Freeing NULL does
 *   nothing. */
#ifndef LATKIT_H
#define LATKIT_H

#include <mpi.h>
#include <stddef.h> /* NOLINT(modernize-deprecated-headers): this is C */
#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, modernize-redundant-void-arg, readability-identifier-naming) */

/* ---- Errors, progress, and the end of the program. All of these are local. ---- */

typedef enum {
  LATKIT_OK = 0,
  LATKIT_ERROR_USAGE,   /* wrong arguments, or the path holds nothing of the expected kind */
  LATKIT_ERROR_FORMAT,  /* a file's text or geometry makes no sense */
  LATKIT_ERROR_CORRUPT, /* stored data is missing, has the wrong size or fails its checksum */
  LATKIT_ERROR_IO,      /* the storage or MPI refused, or the progress callback stopped the call */
  LATKIT_ERROR_MEMORY   /* an allocation failed */
} latkit_status;

/* These three describe this thread's last call that returned a status, until its next one. */

/* "PATH: CAUSE", or the cause alone; empty after a success. */
char const* latkit_last_message(void);
/* The file or folder that the message concerns; empty if there is none. */
char const* latkit_last_path(void);
/* What the user should know but did not stop the call, such as a stale index. They are numbered
 * from 0, and NULL follows the last. */
char const* latkit_last_notice(int number);

/* Is told this rank's bytes of file so far. A result other than 0 stops the call on all ranks. */
typedef int (*latkit_progress)(int64_t done, int64_t total, void* context);
/* Sets the callback of this thread's later calls on eigenvector sets, field files, gauge files and
 * the codec; NULL removes it. */
void latkit_set_progress(latkit_progress callback, void* context);

/* "major.minor.patch". */
char const* latkit_version(void);
/* What the library was built for: "cpu", "cuda" or "hip". */
char const* latkit_backend(void);
/* The number of the GPU that this process uses, or -1 in a build for CPUs. */
latkit_status latkit_device_number(int* number);

/* Stops Kokkos if latkit started it, and never MPI. Kokkos cannot start again. Whoever stops it,
 * all handles then lose their contents, as if they had been freed; freeing is still allowed. */
void latkit_finalize(void);

/* Options, which are joined by `|`. Each function names those that it takes, and refuses others. */
enum {
  LATKIT_NO_VERIFY = 1 << 0,     /* no checksum stops a load */
  LATKIT_KEEP_16BIT = 1 << 1,    /* keep the 16-bit parts of eigenvectors as they are stored */
  LATKIT_LEGACY_ORDER = 1 << 2,  /* GPT wrote the set between April and September 2020 */
  LATKIT_NO_SYNC = 1 << 3,       /* do not wait for the disk: safe from a killed job only */
  LATKIT_NO_OVERWRITE = 1 << 4,  /* refuse to replace what is at the path */
  LATKIT_OPTIMAL_BASIS = 1 << 5, /* the basis is fitted to all vectors, and is not their first */
  LATKIT_AS_FLOAT = 1 << 6,      /* a field set stores the field's doubles as floats */
  LATKIT_BEST = 1 << 7           /* the codec's slower preset, for a smaller stream */
};

/* In place of a number of vectors. */
enum { LATKIT_ALL = -1 };

/* ---- Lattices ---- */

typedef struct latkit_lattice latkit_lattice;

/* Each array has an entry for each axis. Zeros are the defaults. */
typedef struct latkit_lattice_options {
  int checkerboard[5]; /* 1 on the axes that count towards a site's parity */
  int ranks[5];        /* the ranks along each axis; latkit chooses where an entry is 0 */
  int granularity[5];  /* boxes are cut at multiples of this, such as a block size */
  int const* position; /* this rank's place in the grid of ranks; by default axis 0 is fastest */
} latkit_lattice_options;

typedef struct latkit_lattice_info {
  int axes;
  int extents[5];
  int checkerboard[5];
  int ranks[5];
  int origin[5];        /* of this rank's box */
  int local_extents[5]; /* of this rank's box */
  int64_t sites;        /* in this rank's box */
  int64_t odd_sites;    /* among those; 0 without a checkerboard */
  int rank;             /* this one's number on the lattice */
} latkit_lattice_info;

/* Shares a lattice among the ranks of `comm`, which it duplicates. It has 4 axes, or 5 for
 * eigenvectors. `options` may be NULL. */
latkit_status latkit_lattice_create(MPI_Comm comm, int axes, int const* extents,
                                    latkit_lattice_options const* options,
                                    latkit_lattice** lattice);
/* Local. */
latkit_status latkit_lattice_describe(latkit_lattice const* lattice, latkit_lattice_info* info);
void latkit_lattice_free(latkit_lattice* lattice);

/* ---- The caller's memory ---- */

typedef enum {
  LATKIT_FLOAT32 = 1,
  LATKIT_FLOAT64,
  LATKIT_COMPLEX64,  /* two floats, aligned to 8 bytes */
  LATKIT_COMPLEX128, /* two doubles, aligned to 16 bytes */
  LATKIT_BYTE,       /* anything else, for a field set */
  LATKIT_FLOAT16,    /* this one and those below are for the codec alone */
  LATKIT_INT8,
  LATKIT_INT16,
  LATKIT_INT32,
  LATKIT_INT64,
  LATKIT_UINT8,
  LATKIT_UINT16,
  LATKIT_UINT32,
  LATKIT_UINT64
} latkit_type;

typedef enum { LATKIT_HOST = 0, LATKIT_DEVICE } latkit_memory;

/* The SIMD layout of Grid and GPT; see docs/guide/solver-layouts.md. */
typedef struct latkit_grid_layout {
  int lanes[5]; /* along each of the lattice's axes */
  int order[5]; /* the lattice's axes, fastest first */
} latkit_grid_layout;

/* This rank's part of a field. Without `grid` it is a dense array [sites][components], with the
 * sites of this rank's box in the order that has axis 0 fastest. Zeros are the defaults. */
typedef struct latkit_field {
  void* data;
  latkit_type type;
  int64_t sites; /* is checked against the lattice or the selection */
  int components;
  latkit_memory memory;
  latkit_grid_layout const* grid; /* only for the functions on eigenvectors */
  void* const* pieces; /* with `grid`, in place of `data`: arrays that share the components */
  int piece_count;
} latkit_field;

/* ---- Compressed eigenvectors ----
 * Their lattice has the axes x, y, z, t with a checkerboard, and a fifth one last or first. A fine
 * vector is a field of 12 complex components on the odd sites. The fields of one list agree in
 * type and memory, and all or none of them have a `grid`. */

typedef struct latkit_eigen latkit_eigen;

typedef struct latkit_cevec_info {
  int extents[5];   /* x, y, z, t, s; zeros if the set does not record them */
  int block[5];     /* x, y, z, t, s */
  int basis_size;   /* basis vectors, which GPT calls nkeep */
  int fp32_vectors; /* how many of them are stored in 32 bits */
  int vectors;
  int eigenvalues;
  int has_optimal_basis; /* and so is always loaded whole */
} latkit_cevec_info;

typedef struct latkit_eigen_info {
  int block[5]; /* along the lattice's axes */
  int basis_size;
  int vectors;
  int eigenvalue_count;
  double const* eigenvalues; /* they live as long as the handle's contents */
} latkit_eigen_info;

/* What the small files of the set at `path` say. */
latkit_status latkit_cevec_describe(MPI_Comm comm, char const* path, latkit_cevec_info* info);

/* Loads the first `nmax` vectors of a set, or LATKIT_ALL, into the GPU's memory if there is one.
 * Takes LATKIT_NO_VERIFY, LATKIT_KEEP_16BIT and LATKIT_LEGACY_ORDER. */
latkit_status latkit_cevec_load(char const* path, latkit_lattice const* lattice, int nmax,
                                int flags, latkit_eigen** eigen);

/* Saves a set atomically. `layout` has the files along x, y, z and t, or is NULL for one a rank.
 * `fp32_vectors` of the basis keep 32 bits, or LATKIT_ALL. Takes LATKIT_NO_SYNC and
 * LATKIT_NO_OVERWRITE. */
latkit_status latkit_cevec_save(char const* path, latkit_eigen const* eigen, int const* layout,
                                int fp32_vectors, int flags);

/* A set in the caller's memory. Its fields are LATKIT_COMPLEX64, and both lists have a `grid` or
 * neither has. */
typedef struct latkit_cevec_fields {
  latkit_lattice const* lattice;
  latkit_lattice const* coarse_lattice; /* a site for each block, and no checkerboard */
  latkit_field const* basis;            /* fine vectors */
  int basis_size;
  latkit_field const* coarse; /* each has a component for each basis vector of the set */
  int vectors;
  double* eigenvalues; /* on the host */
  int eigenvalue_count;
} latkit_cevec_fields;

/* Loads as many of a set's first vectors and eigenvalues as `fields` has room for. Takes
 * LATKIT_NO_VERIFY and LATKIT_LEGACY_ORDER. */
latkit_status latkit_cevec_load_fields(char const* path, latkit_cevec_fields const* fields,
                                       int flags);

/* Like latkit_cevec_save. It also takes LATKIT_OPTIMAL_BASIS, which the set then records. */
latkit_status latkit_cevec_save_fields(char const* path, latkit_cevec_fields const* fields,
                                       int const* layout, int fp32_vectors, int flags);

/* Compresses `count` fine vectors, each with an eigenvalue, to `basis_size` basis vectors in blocks
 * of `block`. `errors` is NULL, or gets each vector's relative error. Takes
 * LATKIT_OPTIMAL_BASIS. */
latkit_status latkit_eigen_compress(latkit_lattice const* lattice, int const* block,
                                    latkit_field const* vectors, double const* eigenvalues,
                                    int count, int basis_size, int flags, double* errors,
                                    latkit_eigen** eigen);

/* Local. */
latkit_status latkit_eigen_describe(latkit_eigen const* eigen, latkit_eigen_info* info);

/* Sets each of the `count` fine vectors `x` to the sum of v (v^dagger b) / eigenvalue, over the
 * first `modes` eigenvectors v or LATKIT_ALL. `x` has the type, memory and kind of layout of `b`,
 * and may be `b`. */
latkit_status latkit_eigen_deflate(latkit_eigen const* eigen, latkit_field const* x,
                                   latkit_field const* b, int count, int modes);

/* Sets `count` fine `vectors` to the eigenvectors from number `first` on. */
latkit_status latkit_eigen_reconstruct(latkit_eigen const* eigen, latkit_field const* vectors,
                                       int count, int first);

void latkit_eigen_free(latkit_eigen* eigen);

/* ---- Field sets ----
 * Their lattices have 4 axes. A name may repeat, and then means the last field that has it. A
 * name's `length` is its bytes, which may hold nulls, or 0 for those up to its first null. */

typedef struct latkit_fields latkit_fields;
/* Some sites of a lattice. A sparse field has a row for each, in ascending order. */
typedef struct latkit_selection latkit_selection;

typedef enum {
  LATKIT_READ,
  LATKIT_CREATE,  /* refuses a set that exists */
  LATKIT_REPLACE, /* an old set stays until the first flush */
  LATKIT_APPEND   /* creates the set if there is none */
} latkit_mode;

typedef struct latkit_fields_info {
  int64_t count; /* fields, with repeated names */
  int layout[4]; /* files along x, y, z and t */
} latkit_fields_info;

typedef struct latkit_stored_field {
  int extents[4];
  int is_sparse;
  int64_t sites;      /* that are stored, on all ranks */
  int64_t site_bytes; /* 0 if no site is stored */
} latkit_stored_field;

/* Opens a set. A new one needs `layout`, the files along x, y, z and t; otherwise that may be NULL.
 * Takes LATKIT_NO_SYNC. */
latkit_status latkit_fields_open(MPI_Comm comm, char const* path, latkit_mode mode,
                                 int const* layout, int flags, latkit_fields** fields);
/* Local. */
latkit_status latkit_fields_describe(latkit_fields const* fields, latkit_fields_info* info);
/* Local. The name of field `number`, from 0; it is good until the next write or the close. `length`
 * may be NULL. */
latkit_status latkit_fields_name(latkit_fields const* fields, int64_t number, char const** name,
                                 size_t* length);
/* Local. Sets `found` to 1 or 0. */
latkit_status latkit_fields_contains(latkit_fields const* fields, char const* name, size_t length,
                                     int* found);

/* For a reader: what is stored of one field. */
latkit_status latkit_fields_inspect(latkit_fields* fields, char const* name, size_t length,
                                    latkit_stored_field* stored);
/* For a reader: the sites that a field stores. With LATKIT_NO_VERIFY they are not confirmed by
 * reading the whole field, which suits a caller who reads that next. */
latkit_status latkit_fields_selection(latkit_fields* fields, char const* name, size_t length,
                                      latkit_lattice const* lattice, int flags,
                                      latkit_selection** selection);
/* Reads the sites of `selection`, which must all be stored. With NULL it reads all sites, and sets
 * those that are not stored to zero. Takes LATKIT_AS_FLOAT. */
latkit_status latkit_fields_read(latkit_fields* fields, char const* name, size_t length,
                                 latkit_lattice const* lattice, latkit_selection const* selection,
                                 latkit_field const* field, int flags);
/* Appends a field: a sparse one on `selection`, or a dense one with NULL. Takes LATKIT_AS_FLOAT. */
latkit_status latkit_fields_write(latkit_fields* fields, char const* name, size_t length,
                                  latkit_lattice const* lattice, latkit_selection const* selection,
                                  latkit_field const* field, int flags);
/* Makes every field written so far durable. */
latkit_status latkit_fields_flush(latkit_fields* fields);
/* Flushes, and lets go of the set even if that fails. Closing again does nothing. */
latkit_status latkit_fields_close(latkit_fields* fields);
/* Local. Closes a set that is open, for a job that is failing. Where that would wait for other
 * ranks or replace an old set, it leaves the set as a crash would: whole up to its last flush. */
void latkit_fields_abandon(latkit_fields* fields);
/* Closes a set that is open, which is collective for a writer, and discards any error. */
void latkit_fields_free(latkit_fields* fields);

/* `sites` has `count` numbers of sites in this rank's box, in ascending order. */
latkit_status latkit_selection_create(latkit_lattice const* lattice, int64_t const* sites,
                                      int64_t count, latkit_selection** selection);
/* Local. This rank's sites, which live as long as the handle's contents. */
latkit_status latkit_selection_sites(latkit_selection const* selection, int64_t const** sites,
                                     int64_t* count);
void latkit_selection_free(latkit_selection* selection);

/* ---- Gauge files ----
 * Links are a complex field on 4 axes whose 36 components are [direction][row][column]. */

typedef enum {
  LATKIT_NERSC,
  LATKIT_ILDG,
  LATKIT_SCIDAC, /* only read */
  LATKIT_MILC,   /* always 32 bits */
  LATKIT_OPENQCD /* 64 bits, and even extents */
} latkit_gauge_format;

typedef struct latkit_gauge_info {
  latkit_gauge_format format;
  int extents[4];
  int bits;           /* of each real number */
  int rows;           /* that are stored of each link */
  int configurations; /* only a LIME file can have several */
} latkit_gauge_info;

/* What a file states of one of its configurations, from 0. */
latkit_status latkit_gauge_describe(MPI_Comm comm, char const* path, int configuration,
                                    latkit_gauge_info* info);
/* Loads one configuration, and checks the checksum, plaquette and link trace that the file states.
 * Takes LATKIT_NO_VERIFY. */
latkit_status latkit_gauge_load(char const* path, latkit_lattice const* lattice,
                                latkit_field const* links, int configuration, int flags);
/* Saves atomically, with 32 or 64 `bits`, and 3 `rows` or for NERSC and ILDG 2. Takes
 * LATKIT_NO_SYNC and LATKIT_NO_OVERWRITE. */
latkit_status latkit_gauge_save(char const* path, latkit_lattice const* lattice,
                                latkit_field const* links, latkit_gauge_format format, int bits,
                                int rows, int flags);
/* The mean of Re tr / 3 over all plaquettes. */
latkit_status latkit_plaquette(latkit_lattice const* lattice, latkit_field const* links,
                               double* plaquette);

/* ---- The field files of Qlattice, GPT, QIO, Grid and Hadrons; see docs/guide/field-files.md ----
 * The structs mirror those of latkit/io/field_files/, which describe each member. */

typedef struct latkit_field_file latkit_field_file;
typedef struct latkit_field_file_writer latkit_field_file_writer;

typedef enum {
  LATKIT_NUMBER_UNKNOWN = 0,
  LATKIT_NUMBER_BYTES,
  LATKIT_NUMBER_INT32,
  LATKIT_NUMBER_INT64,
  LATKIT_NUMBER_FLOAT32,
  LATKIT_NUMBER_FLOAT64,
  LATKIT_NUMBER_COMPLEX64,
  LATKIT_NUMBER_COMPLEX128
} latkit_number_type;

typedef enum { LATKIT_ALL_SITES = 0, LATKIT_EVEN_SITES, LATKIT_ODD_SITES } latkit_sites;

typedef enum {
  LATKIT_RECORD_LATTICE,
  LATKIT_RECORD_BOX,
  LATKIT_RECORD_SELECTION,
  LATKIT_RECORD_ARRAY
} latkit_record_kind;

/* What a file does not say of itself. Zeros are the defaults. */
typedef struct latkit_field_file_options {
  latkit_number_type type;
  int little_endian;
  latkit_sites parity;
  int ls;
  int fifth_axis_first;
} latkit_field_file_options;

/* All that it points to lives as long as the file's handle has its contents. */
typedef struct latkit_record {
  latkit_record_kind kind;
  char const* name;
  int axes;
  int const* extents;
  latkit_sites parity;
  int parity_is_assumed;
  int const* checkerboard; /* or NULL, as may be the next two and `eigenvalue` */
  int const* box_origin;
  int const* box_extents;
  latkit_number_type type;
  int64_t sites;
  int64_t site_bytes;
  int items;
  char const* datatype;
  char const* text;
  double const* eigenvalue;
  int spin; /* or -1, as may be `colour` */
  int colour;
} latkit_record;

typedef struct latkit_field_file_info {
  char const* format;
  int records;
  int vectors;
  latkit_record vector; /* what each of those is */
  double const* eigenvalues;
  int eigenvalue_count;
  char const* text;
} latkit_field_file_info;

/* Equal fields, on a lattice or else on a selection. */
typedef struct latkit_record_fields {
  latkit_field const* fields;
  int count;
  latkit_lattice const* lattice;
  latkit_sites parity;
  latkit_selection const* selection;
  latkit_number_type type; /* by default that of the fields; integers come as LATKIT_BYTE */
} latkit_record_fields;

/* Zeros are the defaults, here and in the next. */
typedef struct latkit_field_file_writer_options {
  double const* eigenvalues;
  int eigenvalue_count;
  int const* layout;
  int layout_axes;
  int file_per_vector;
  char const* text;
} latkit_field_file_writer_options;

typedef struct latkit_record_options {
  int bits;
  int items;
  char const* datatype;
  char const* name;
  char const* text;
  int is_solution; /* of a USQCD propagator: it has a `colour`, and a `spin` unless that is -1 */
  int spin;
  int colour;
  int const* box_origin;
  int const* box_extents;
  int box_axes;
  int axes;
} latkit_record_options;

/* Takes LATKIT_NO_VERIFY. `options` may be NULL, here and below. */
latkit_status latkit_field_file_open(MPI_Comm comm, char const* path,
                                     latkit_field_file_options const* options, int flags,
                                     latkit_field_file** file);
/* Local, as is the next. */
latkit_status latkit_field_file_describe(latkit_field_file const* file,
                                         latkit_field_file_info* info);
latkit_status latkit_field_file_record(latkit_field_file const* file, int number,
                                       latkit_record* record);
/* Reads a record into one field. Qlattice's field selections are records of one int64. */
latkit_status latkit_field_file_read(latkit_field_file const* file, int number,
                                     latkit_record_fields const* field);
latkit_status latkit_field_file_read_vectors(latkit_field_file const* file, int first,
                                             latkit_record_fields const* fields);
/* Every rank gets all `values`, on the host. `bytes` is checked against the record. */
latkit_status latkit_field_file_read_array(latkit_field_file const* file, int number, void* values,
                                           size_t bytes);
void latkit_field_file_free(latkit_field_file* file);

/* Starts a file of a `format` such as "gpt" or "hadrons". Nothing appears at `path` until it is
 * committed. Takes LATKIT_NO_SYNC and LATKIT_NO_OVERWRITE. */
latkit_status latkit_field_file_create(MPI_Comm comm, char const* path, char const* format,
                                       latkit_field_file_writer_options const* options, int flags,
                                       latkit_field_file_writer** writer);
/* Appends a record for each field, or one for all in a format that interleaves vectors. */
latkit_status latkit_field_file_write(latkit_field_file_writer* writer,
                                      latkit_record_fields const* fields,
                                      latkit_record_options const* options);
latkit_status latkit_field_file_commit(latkit_field_file_writer* writer);
/* Local. A file that has not been committed is discarded. */
void latkit_field_file_writer_free(latkit_field_file_writer* writer);

/* ---- Eigenvectors of any kind, in any format ----
 * These calls also take a lattice of 4 axes, on which a set has a fifth one of extent 1; a Grid
 * layout then has 1 lane on that, and orders it last. The calls above that take a handle want fine
 * vectors with its sites and components. */

typedef enum {
  LATKIT_ANY_FORMAT = 0, /* LATKIT_CEVEC if that holds the set, and otherwise LATKIT_GPT_LC */
  LATKIT_CEVEC,          /* GPT's compressed format: 12 components on odd sites */
  LATKIT_HADRONS_LC,     /* Hadrons' local-coherence packs, STEM_fine and STEM_coarse */
  LATKIT_GPT_LC          /* GPT's container, holding [basis, coarse vectors, eigenvalues] */
} latkit_eigen_format;

/* How a set is saved. Zeros are the defaults. */
typedef struct latkit_eigen_files {
  latkit_eigen_format format;
  int const* layout;       /* the files along x, y, z and t; not for Hadrons */
  int const* fp32_vectors; /* for LATKIT_CEVEC: so many basis vectors keep 32 bits */
  int bits;                /* of each real number: 32, or except for LATKIT_CEVEC 64 */
  int file_per_vector;     /* for Hadrons: each pack is a folder */
} latkit_eigen_files;

/* Which vectors of a field file to compress. Zeros are the defaults. */
typedef struct latkit_vector_stream {
  latkit_sites const* sites; /* by default those stored, but the even ones of MILC's vectors */
  int nmax;                  /* only the first so many */
  double const* eigenvalues; /* in place of the file's */
  int eigenvalue_count;
  int64_t buffer_bytes; /* for the vectors that a rank holds at a time */
} latkit_vector_stream;

typedef struct latkit_vectors_info {
  latkit_sites sites;
  int64_t local_sites; /* how many of them this rank has */
  int components;
  double const* errors; /* after a compression, each vector's relative error; otherwise NULL */
} latkit_vectors_info;

/* Like latkit_cevec_load, for a set of any format. `path` may name either of Hadrons' packs, or
 * their STEM[.TRAJ]; `sites` is NULL, or those of the vectors; Hadrons' are by default odd. */
latkit_status latkit_eigen_load(char const* path, latkit_lattice const* lattice, int nmax,
                                latkit_sites const* sites, int flags, latkit_eigen** eigen);

/* Saves any set atomically. `files` may be NULL. `format` is NULL, or gets the one that was
 * written. Takes LATKIT_NO_SYNC and LATKIT_NO_OVERWRITE. */
latkit_status latkit_eigen_save(char const* path, latkit_eigen const* eigen,
                                latkit_eigen_files const* files, int flags,
                                latkit_eigen_format* format);

/* Fails as latkit_eigen_save would for such a set, before it has been made, and names a format that
 * would do. Its notices say which programs could not read the set. */
latkit_status latkit_eigen_check_savable(latkit_lattice const* lattice, int const* block,
                                         latkit_sites sites, int components, int basis_size,
                                         int vectors, latkit_eigen_files const* files,
                                         latkit_eigen_format* format);

/* Like latkit_eigen_compress, for vectors with any components on any `sites`. */
latkit_status latkit_eigen_compress_sites(latkit_lattice const* lattice, int const* block,
                                          latkit_sites sites, latkit_field const* vectors,
                                          double const* eigenvalues, int count, int basis_size,
                                          int flags, latkit_eigen** eigen);

/* Compresses the vectors in a field file, reading a few at a time. `stream` may be NULL. Takes
 * LATKIT_OPTIMAL_BASIS and LATKIT_NO_VERIFY. */
latkit_status latkit_eigen_compress_file(char const* path, latkit_lattice const* lattice,
                                         int const* block, latkit_vector_stream const* stream,
                                         int basis_size, int flags, latkit_eigen** eigen);

/* Local. */
latkit_status latkit_eigen_describe_vectors(latkit_eigen const* eigen, latkit_vectors_info* info);

/* ---- All-to-all calls; see docs/guide/contractions.md ----
 * Results and coefficients are on the host, and the same on all ranks. Each is a complex number of
 * two doubles, and their last index is fastest. */

/* The last three say where a propagator has sink spin a and colour i, and source spin b and colour
 * k. */
typedef enum {
  LATKIT_WHOLE_FIELDS = 0,
  LATKIT_SPINS_OUTERMOST, /* [a][b][i][k], as in Grid */
  LATKIT_SINK_OUTERMOST,  /* [a][i][b][k], as in Qlattice */
  LATKIT_SOURCE_OUTERMOST /* [b][k][a][i] */
} latkit_columns;

/* A list of fields that agree in type, memory and components. Zeros are the defaults. */
typedef struct latkit_vectors {
  latkit_field const* fields;
  int count;
  latkit_columns columns; /* makes each field a propagator, and its 12 columns the list's members */
  latkit_sites sites;     /* by default all; a function on eigenvectors takes theirs */
  /* Only for latkit_meson_fields, in place of `fields`: `count` eigenvectors or LATKIT_ALL, from
   * number `first` on. */
  latkit_eigen const* eigen;
  int first;
} latkit_vectors;

/* Sets `amplitudes[source][mode]` to v^dagger b, for `modes` eigenvectors v or LATKIT_ALL, from
 * number `first` on. */
latkit_status latkit_eigen_amplitudes(latkit_eigen const* eigen, latkit_vectors const* b, int first,
                                      int modes, double* amplitudes);
/* Sets each of `x` to the sum of those eigenvectors times `coefficients[field][mode]`. */
latkit_status latkit_eigen_combine(latkit_eigen const* eigen, latkit_vectors const* x, int first,
                                   int modes, double const* coefficients);
/* Sets each of `z` to r plus the sum of v (ceiling / eigenvalue - 1) (v^dagger r), over those of
 * the first `modes` eigenvectors, or LATKIT_ALL, that lie below `ceiling`. A ceiling of 0 is the
 * largest of their eigenvalues. `z` is like `r`, in memory of its own. */
latkit_status latkit_eigen_precondition(latkit_eigen const* eigen, latkit_vectors const* z,
                                        latkit_vectors const* r, int modes, double ceiling);

/* See docs/guide/solver-layouts.md. */
typedef enum {
  LATKIT_DEGRAND_ROSSI = 0,
  LATKIT_UKQCD,
  LATKIT_QLATTICE_GAMMAS,
  LATKIT_OPENQCD_GAMMAS
} latkit_gamma_basis;

/* Local. Sets `entries[row][column]` to the product that `name` spells with x, y, z, t, 5 and 1. */
latkit_status latkit_gamma_matrix(char const* name, latkit_gamma_basis basis, double* entries);

/* NULL in its place is zero momentum, and the axis t. */
typedef struct latkit_slicing {
  double const* momenta; /* real, as [momentum][5 axes], in units of 2 pi / extent */
  int momentum_count;    /* 0 is one momentum of zero */
  int time_axis;         /* the axis that is not summed over, or -1 for t */
} latkit_slicing;

/* Sets `result[momentum][gamma][time][left][right]`, which is aligned to 16 bytes, to the sum over
 * that time's sites x of exp(-i p x) left(x)^dagger gamma right(x). `gammas` are [gamma][4][4];
 * without any, there is one result for the plain inner product. If a list has eigenvectors, their
 * lattice is used, and `batch` of them, or 64 for 0, are expanded at a time. */
latkit_status latkit_meson_fields(latkit_lattice const* lattice, latkit_vectors const* left,
                                  latkit_vectors const* right, double const* gammas,
                                  int gamma_count, latkit_slicing const* slicing, int batch,
                                  double* result);
/* Sets `result[field][momentum][time][component]`, which is aligned to 16 bytes, to the sum over
 * that time's sites x of exp(-i p x) field(x). The fields are real or complex. */
latkit_status latkit_slice_sums(latkit_lattice const* lattice, latkit_vectors const* fields,
                                latkit_slicing const* slicing, double* result);

/* NULL in their place is DeGrand-Rossi's basis, no exchange, and a fifth axis of -1. */
typedef struct latkit_wall_options {
  latkit_gamma_basis basis;
  int swap_chiralities; /* exchanges P+ and P- */
  int fifth_axis;       /* 0 or 4; -1 is 0 for the checkerboard 0, 1, 1, 1, 1, and otherwise 4 */
} latkit_wall_options;

/* The four other axes of `lattice`, with the same boxes. Ranks along a fifth axis that is split
 * each hold a copy. `comm` is NULL, or gets the ranks of this copy, which live as long as `walls`.
 */
latkit_status latkit_wall_lattice(latkit_lattice const* lattice, int fifth_axis,
                                  latkit_lattice** walls, MPI_Comm* comm);
/* Sets each of `out`, on the five axes of `lattice`, to P+ `in` at s = 0, P- `in` at the last s,
 * and zero between. Only the sites that both have are written. */
latkit_status latkit_to_walls(latkit_lattice const* lattice, latkit_vectors const* out,
                              latkit_vectors const* in, latkit_wall_options const* options);
/* Likewise sets each of `out`, on four axes, to P- `in` at s = 0 plus P+ `in` at the last s. */
latkit_status latkit_from_walls(latkit_lattice const* lattice, latkit_vectors const* out,
                                latkit_vectors const* in, latkit_wall_options const* options);

/* ---- Qlattice's tables and point lists; see docs/guide/tables.md ----
 * All ranks get what is loaded, and rank 0's is what is saved. Member M of the archive A.qar has
 * the path A/M. Loads take LATKIT_NO_VERIFY, and saves take LATKIT_NO_SYNC and LATKIT_NO_OVERWRITE.
 */

typedef struct latkit_table latkit_table;
typedef struct latkit_points latkit_points;
typedef struct latkit_archive latkit_archive;
typedef struct latkit_archive_cache latkit_archive_cache;

typedef enum {
  LATKIT_TABLE_FLOAT64,
  LATKIT_TABLE_FLOAT32,
  LATKIT_TABLE_INT32,
  LATKIT_TABLE_INT64
} latkit_table_type;

typedef struct latkit_table_axis {
  char const* name;
  int64_t size;
  char const* const* labels; /* of the first entries */
  int64_t label_count;
} latkit_table_axis;

/* A complex table's last axis is "re-im", of size 2 and with the labels "re" and "im". */
typedef struct latkit_table_contents {
  latkit_table_type type;
  latkit_table_axis const* axes; /* the slowest first */
  int axis_count;
  void const* data; /* on the host */
  size_t bytes;     /* is checked against the axes */
} latkit_table_contents;

typedef struct latkit_point_list {
  int const* points; /* [count][4], as x, y, z, t */
  int64_t count;
  int const* extents; /* the lattice's four, or NULL: the text form does not record them */
} latkit_point_list;

latkit_status latkit_table_load(MPI_Comm comm, char const* path, int flags, latkit_table** table);
/* Local. All that `contents` points to lives as long as the handle's contents. */
latkit_status latkit_table_describe(latkit_table const* table, latkit_table_contents* contents);
latkit_status latkit_table_save(MPI_Comm comm, char const* path,
                                latkit_table_contents const* contents, int flags);
void latkit_table_free(latkit_table* table);

/* A cache keeps the list of each archive's members, which a load otherwise reads again. The
 * archives must not change while it lives. Making it is local. */
latkit_status latkit_archive_cache_create(latkit_archive_cache** cache);
latkit_status latkit_table_load_cached(MPI_Comm comm, char const* path,
                                       latkit_archive_cache const* cache, int flags,
                                       latkit_table** table);
void latkit_archive_cache_free(latkit_archive_cache* cache);

latkit_status latkit_points_load(MPI_Comm comm, char const* path, int flags,
                                 latkit_points** points);
/* Local. All that `list` points to lives as long as the handle's contents. */
latkit_status latkit_points_describe(latkit_points const* points, latkit_point_list* list);
/* `path` ends in .lati or .txt. */
latkit_status latkit_points_save(MPI_Comm comm, char const* path, latkit_point_list const* list,
                                 int flags);
void latkit_points_free(latkit_points* points);

/* Sets `rows`, on the host of every rank, to the values of `field` at the points, as
 * [count][components]. The lattice has 4 axes, and all ranks pass the same list. */
latkit_status latkit_points_gather(latkit_lattice const* lattice, latkit_field const* field,
                                   latkit_point_list const* list, void* rows);
/* The reverse. Other sites stay as they are, and a point that repeats gets its last row. */
latkit_status latkit_points_scatter(latkit_lattice const* lattice, latkit_field const* field,
                                    latkit_point_list const* list, void const* rows);

/* Starts an archive, whose `path` ends in .qar. Nothing appears there until it is closed. */
latkit_status latkit_archive_create(MPI_Comm comm, char const* path, int flags,
                                    latkit_archive** archive);
latkit_status latkit_archive_add_table(latkit_archive* archive, char const* name,
                                       latkit_table_contents const* contents);
latkit_status latkit_archive_add_points(latkit_archive* archive, char const* name,
                                        latkit_point_list const* list);
latkit_status latkit_archive_add_text(latkit_archive* archive, char const* name, char const* text,
                                      size_t length);
/* Adds an empty checkpoint.txt, and publishes the archive and its index. */
latkit_status latkit_archive_close(latkit_archive* archive);
/* Local. An archive that has not been closed is discarded. */
void latkit_archive_free(latkit_archive* archive);

/* ---- The error-bounded codec. All of these are local, and need no MPI. ---- */

typedef struct latkit_stream latkit_stream;

/* A dense array of real or complex numbers. */
typedef struct latkit_array {
  void* data;
  latkit_type type;
  int axes;           /* from 1 to 8 */
  int64_t extents[8]; /* the fastest first */
  latkit_memory memory;
  int components; /* at each point, and faster than any axis; 0 means 1 */
} latkit_array;

typedef enum {
  LATKIT_ABSOLUTE,  /* the largest error; 0 is lossless */
  LATKIT_RELATIVE,  /* the largest error, over the range of the values */
  LATKIT_PSNR,      /* the least peak signal-to-noise ratio, in decibels */
  LATKIT_POINTWISE, /* the largest error, over the magnitude of the value itself */
  LATKIT_RATIO      /* the least size of the values, over that of the stream */
} latkit_bound;

/* Compresses an array to within `value` of the kind `bound`. `fill` is NULL, or a value that comes
 * back exactly. Takes LATKIT_BEST. */
latkit_status latkit_compress(latkit_array const* array, latkit_bound bound, double value,
                              double const* fill, int flags, latkit_stream** stream);
/* The stream's bytes, on the host. They live as long as the handle's contents. */
latkit_status latkit_stream_bytes(latkit_stream const* stream, void const** bytes, size_t* size);
void latkit_stream_free(latkit_stream* stream);

/* Sets the type, axes, extents and components of `array` to those of the stream in `bytes`. */
latkit_status latkit_decompressed_shape(void const* bytes, size_t size, latkit_array* array);
/* Fills `array` with the stream's values. `origin` is NULL, or has an entry for each axis; `array`
 * is then the box that starts there, and only the bricks that touch it are decoded. */
latkit_status latkit_decompress(void const* bytes, size_t size, int64_t const* origin,
                                latkit_array const* array);

/* A pretrained entropy model. */
typedef struct latkit_model latkit_model;

typedef enum {
  LATKIT_PRESET_DEFAULT,
  LATKIT_PRESET_BEST, /* smaller, and much slower */
  LATKIT_PRESET_FAST  /* larger, and faster */
} latkit_preset;

/* What is fitted to the array, and carried in the stream where that saves bytes. */
typedef enum {
  LATKIT_FIT_DEFAULT, /* as the preset has it */
  LATKIT_FIT_NOTHING,
  LATKIT_FIT_TAPS,
  LATKIT_FIT_TAPS_AND_TABLES,
  LATKIT_FIT_NEURAL /* those, and a small network */
} latkit_fit;

/* For encoding; docs/guide/bricks.md explains them. Zeros are the defaults, and lossless. */
typedef struct latkit_codec_options {
  latkit_bound bound;
  double value;
  double const* component_bounds; /* in place of `value`: one for each of the array's components */
  int bound_modulus;              /* the bound holds for the modulus of a complex error */
  double const* fill;             /* a value that comes back exactly */
  double const* range;            /* in place of the values' own, for a relative bound or a PSNR */
  latkit_preset preset;
  int axis_count; /* of `axes`; with 0 the encoder chooses */
  int axes[3];    /* those that a brick spans, ascending, where the fastest is 0 */
  int brick[3];   /* its extents along them */
  int lanes;      /* 8, 16 or 32 */
  latkit_fit fit;
  latkit_model const* model; /* decoding needs it too, unless one of the next two is set */
  int embed_model;           /* the stream carries the model */
  int ship_decoder;          /* it carries the model as a program, which any reader can run */
  int threads;               /* the most that a CPU uses */
} latkit_codec_options;

/* For decoding. Zeros are the defaults. */
typedef struct latkit_decode_options {
  int64_t const* origin; /* of the box, with an entry for each axis */
  int64_t const* steps;  /* between the box's points, likewise */
  /* From 1 to 8 it gives a smoothed preview, whose extents are those of the array over 2^level,
   * rounded up. The box then counts the preview's points. */
  int level;
  latkit_model const* model; /* if the stream needs one */
  int threads;
} latkit_decode_options;

/* What a stream's header says. Its pointers live until this thread next asks for one. A number that
 * the stream does not record is NaN; one of version 1 has no errors. */
typedef struct latkit_stream_info {
  latkit_array shape; /* without `data` */
  int version;        /* of the brick format */
  latkit_bound bound;
  double value;
  double const* component_bounds; /* NULL if `value` holds for all */
  int bound_modulus;
  double absolute_bound; /* no value is off by more */
  double largest_error;  /* of a real value or part */
  double reached;        /* in the measure of `bound` */
  double fill;
  int axis_count;
  int axes[3];
  int brick[3];
  int64_t bricks;
  int lanes;
  char const* transform;
  char const* entropy_model; /* "tables", "neural", "program" or "none" */
  int needs_model;
  uint64_t model_hash; /* of that model */
  uint64_t value_hash; /* of the decoded values */
  int64_t stream_bytes;
  int64_t raw_bytes;
} latkit_stream_info;

/* Like latkit_compress and latkit_decompress, with all options. `options` may be NULL, here and
 * below. Each call that encodes leaves notices, as of a fill value that was not declared. */
latkit_status latkit_compress_with(latkit_array const* array, latkit_codec_options const* options,
                                   latkit_stream** stream);
latkit_status latkit_decompress_with(void const* bytes, size_t size,
                                     latkit_decode_options const* options,
                                     latkit_array const* array);
latkit_status latkit_stream_describe(void const* bytes, size_t size, latkit_stream_info* info);

/* The same three for a stream in a file; `info` may be NULL in the first two. A save is atomic, and
 * takes LATKIT_NO_SYNC and LATKIT_NO_OVERWRITE. A load reads only the bricks that hold points of
 * the box, and sets `bytes_read` unless that is NULL. */
latkit_status latkit_array_save(char const* path, latkit_array const* array,
                                latkit_codec_options const* options, int flags,
                                latkit_stream_info* info);
latkit_status latkit_array_load(char const* path, latkit_decode_options const* options,
                                latkit_array const* array, latkit_stream_info* info,
                                int64_t* bytes_read);
latkit_status latkit_array_describe(char const* path, latkit_stream_info* info);

/* Writes a stream of an array that is never in memory as a whole. */
typedef struct latkit_array_writer latkit_array_writer;

/* `shape` describes the whole array and the memory of its slabs, and needs no `data`. A ratio, a
 * PSNR, or a relative bound without `range` keeps a large array in a temporary file until the end.
 * Takes LATKIT_NO_SYNC and LATKIT_NO_OVERWRITE. */
latkit_status latkit_array_writer_create(char const* path, latkit_array const* shape,
                                         latkit_codec_options const* options, int flags,
                                         latkit_array_writer** writer);
/* Copies the next planes of the slowest axis. A slab without that axis is one plane. */
latkit_status latkit_array_writer_append(latkit_array_writer* writer, latkit_array const* slab);
/* Puts the stream in its place, once all planes are there. `info` may be NULL. */
latkit_status latkit_array_writer_finish(latkit_array_writer* writer, latkit_stream_info* info);
/* Without a finish, it leaves what was at the path. */
void latkit_array_writer_free(latkit_array_writer* writer);

/* For a chunk of a container such as Zarr, in host memory. `padding` is NULL, or the one point that
 * fills the chunk where it has no values; that has no part in the error target, and decoding needs
 * the same. These two calls do not start Kokkos, and those of several threads run at once. Here 0
 * `threads` means the caller's alone. */
latkit_status latkit_chunk_compress(latkit_array const* chunk, latkit_codec_options const* options,
                                    void const* padding, latkit_stream** stream);
latkit_status latkit_chunk_decompress(void const* bytes, size_t size, void const* padding,
                                      latkit_array const* chunk);

/* Trains a model on `count` arrays in one kind of memory, which are like those that will be
 * compressed with `options`. With the `fit` LATKIT_FIT_NEURAL, the model has a network. */
latkit_status latkit_model_train(latkit_array const* arrays, int count,
                                 latkit_codec_options const* options, latkit_model** model);
latkit_status latkit_model_load(char const* path, latkit_model** model);
/* Takes LATKIT_NO_SYNC and LATKIT_NO_OVERWRITE. */
latkit_status latkit_model_save(char const* path, latkit_model const* model, int flags);
/* From the contents of a model file. */
latkit_status latkit_model_from_bytes(void const* bytes, size_t size, latkit_model** model);

typedef struct latkit_model_info {
  uint64_t hash; /* by which a stream names it */
  int is_neural;
  void const* bytes; /* of its file; they live as long as the handle's contents */
  size_t size;
} latkit_model_info;

latkit_status latkit_model_describe(latkit_model const* model, latkit_model_info* info);
void latkit_model_free(latkit_model* model);

/* NOLINTEND(modernize-use-using, modernize-redundant-void-arg, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#include "latkit_domains.h"

#endif
