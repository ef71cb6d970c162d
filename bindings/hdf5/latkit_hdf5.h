/* The number and the parameters of latkit's HDF5 filter; docs/guide/hdf5-and-zarr.md shows their
 * use. The filter is a plug-in that HDF5 loads, so there is nothing to link with. */
#ifndef LATKIT_HDF5_H
#define LATKIT_HDF5_H

/* NOLINTBEGIN(readability-identifier-naming) */

enum {
  LATKIT_HDF5_FILTER = 52299, /* from the range that HDF5 leaves for private use */
  LATKIT_HDF5_VERSION = 1     /* of the parameters */
};

/* The caller gives 4, 5 or 7 parameters, or none for lossless storage:
 *
 *   0     LATKIT_HDF5_VERSION
 *   1     the kind of target
 *   2, 3  its value, as digits and decimal places: 25, 4 is 0.0025. The places are signed.
 *   4     flags
 *   5, 6  with LATKIT_HDF5_FILL, the low and the high 32 bits of a double */

enum {
  LATKIT_HDF5_ABSOLUTE,  /* the largest error; 0 is lossless */
  LATKIT_HDF5_RELATIVE,  /* the largest error, over the range of the chunk's values */
  LATKIT_HDF5_PSNR,      /* each chunk's least peak signal-to-noise ratio, in decibels */
  LATKIT_HDF5_POINTWISE, /* the largest error, over the magnitude of the value itself */
  LATKIT_HDF5_RATIO      /* the least size of a chunk's values, over that of its stream */
};

enum {
  LATKIT_HDF5_BEST = 1,           /* the slower preset, for smaller chunks */
  LATKIT_HDF5_FAST = 2,           /* the faster preset, for larger ones */
  LATKIT_HDF5_BUILT_IN = 4,       /* nothing of the model is fitted to a chunk */
  LATKIT_HDF5_FITTED = 8,         /* its taps and tables are */
  LATKIT_HDF5_NEURAL = 16,        /* those and a small network are */
  LATKIT_HDF5_BOUND_MODULUS = 32, /* the bound holds for the modulus of a complex error */
  LATKIT_HDF5_SHIP_DECODER = 64,  /* each chunk carries its entropy model as a program */
  LATKIT_HDF5_FILL = 128,         /* a value, in place of the dataset's fill value, stays exact */
  LATKIT_HDF5_AXIS = 256          /* shifted left by i: bricks span the dataset's axis i, up to 7 */
};

/* NOLINTEND(readability-identifier-naming) */

#endif
