! latkit for Fortran; docs/guide/fortran.md shows its use.
!
! - Axes and global coordinates count from 1. Messages come from the C library, and count from 0.
! - A procedure that can fail has an optional `status`. Without it, a failure stops the program.
! - Each is collective, blocks and fails as its C function in latkit_domains.h does. The sizes of its
!   list arguments are checked locally.
module latkit
  use latkit_calls, only: latkit_status, latkit_finalize, latkit_ok, latkit_error_usage, &
    latkit_error_format, latkit_error_corrupt, latkit_error_io, latkit_error_memory
  use latkit_checkpoints, only: latkit_attributes, latkit_save, latkit_load
  use latkit_domains, only: latkit_domain, latkit_padded, latkit_wrap
  use latkit_halos, only: latkit_halo, latkit_boundary, latkit_map, latkit_periodic, latkit_kept, &
    latkit_fixed, latkit_mirror, latkit_mapped
  use latkit_linear_algebra, only: latkit_matrices, latkit_solver
  use latkit_reductions, only: latkit_minimum, latkit_maximum, latkit_largest_magnitude, latkit_sum, &
    latkit_inner_product
  use latkit_stencils, only: latkit_stencil, latkit_all_sites, latkit_interior_only, latkit_boundary_only
  use latkit_transforms, only: latkit_fourier, latkit_has_fourier, latkit_scale_forward, &
    latkit_scale_backward, latkit_scale_unitary, latkit_scale_none
  implicit none
  public
end module latkit
