! Time steps of a small gyrokinetic model from Fortran, on the program's own arrays and cuts, with a
! restart half way. Plain loops over the whole grid must give the same result.
!
!   rho = sum over v of J f,   (1 - d2/dx2) phi = rho,
!   df/dt = -v df/dx - d(J phi)/dy + nu d2f/dv2
!
! f(x, y, v) has mirrors along x, is periodic in y, and is zero beyond the ends of v. The gyro-average J
! is a banded matrix along x for each v.
!
! usage: 09_fortran_step [CHECKPOINT]
module model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

  integer, parameter :: nx = 22, top_mode = 4, ny = 2 * top_mode + 1, nv = 7, bands = 3, steps = 6
  real(dp), parameter :: pi = acos(-1.0_dp), dt = 0.05_dp, nu = 0.1_dp
  real(dp), parameter :: first_derivative(-2:2) = [1, -8, 0, 8, -1] / 12.0_dp
  real(dp), parameter :: second_derivative(-1:1) = [1, -2, 1]

contains

  pure real(dp) function speed(v)
    integer, intent(in) :: v
    speed = 0.5_dp * (v - 4)
  end function speed

  pure real(dp) function start(x, y, v)
    integer, intent(in) :: x, y, v
    start = exp(-speed(v)**2 - (x - 8)**2 / 20.0_dp) * (1 + sin(2 * pi * y / ny + 0.3_dp * x))
  end function start

  !> The entry of J that lies `distance` columns from the diagonal.
  pure real(dp) function gyro_weight(x, distance, v)
    integer, intent(in) :: x, distance, v
    gyro_weight = exp(-(distance + 0.01_dp * x)**2 / (0.5_dp + speed(v)**2)) / 4
  end function gyro_weight

  !> The reference: one step of the whole grid, without latkit or MPI.
  subroutine plain_step(f)
    real(dp), intent(inout) :: f(nx, ny, nv)
    real(dp) :: g(-1:nx + 2, ny, 0:nv + 1), phi(nx, ny), chi(nx, ny), pivots(nx), slope
    integer :: x, y, v, j, k

    phi = 0
    do v = 1, nv
      do x = 1, nx
        do j = max(1, x - bands), min(nx, x + bands)
          phi(x, :) = phi(x, :) + gyro_weight(x, j - x, v) * f(j, :, v)
        end do
      end do
    end do
    pivots(1) = 3
    do x = 2, nx
      pivots(x) = 3 - 1 / pivots(x - 1)
      phi(x, :) = phi(x, :) + phi(x - 1, :) / pivots(x - 1)
    end do
    phi(nx, :) = phi(nx, :) / pivots(nx)
    do x = nx - 1, 1, -1
      phi(x, :) = (phi(x, :) + phi(x + 1, :)) / pivots(x)
    end do

    g = 0
    g(1:nx, :, 1:nv) = f
    g(-1:0, :, 1:nv) = f(2:1:-1, :, :)
    g(nx + 1:, :, 1:nv) = f(nx:nx - 1:-1, :, :)
    do v = 1, nv
      chi = 0
      do x = 1, nx
        do j = max(1, x - bands), min(nx, x + bands)
          chi(x, :) = chi(x, :) + gyro_weight(x, j - x, v) * phi(j, :)
        end do
        do y = 1, ny
          slope = nu * sum(second_derivative * g(x, y, v - 1:v + 1))
          slope = slope - speed(v) * sum(first_derivative * g(x - 2:x + 2, y, v))
          do k = 1, top_mode
            slope = slope + sum([(2 * k * sin(2 * pi * k * (y - j) / ny) * chi(x, j), j = 1, ny)]) / ny
          end do
          f(x, y, v) = f(x, y, v) + dt * slope
        end do
      end do
    end do
  end subroutine plain_step

end module model

program fortran_step
  use latkit
  use model
  use mpi_f08
  implicit none

  type(latkit_domain) :: xyv, xy, xv, only_x, only_v, spectrum
  real(dp), allocatable, target :: f(:, :, :), slope(:, :, :), chi(:, :, :), phi(:, :), streaming(:, :)
  complex(dp), allocatable, target :: modes(:, :, :)
  type(latkit_padded) :: f_, slope_, chi_, phi_, modes_
  type(latkit_halo) :: halo
  type(latkit_stencil) :: stream, diffuse
  type(latkit_matrices) :: gyro
  type(latkit_solver) :: poisson
  type(latkit_fourier) :: along_y
  integer :: rank, x0, x1, v0, v1, step

  call MPI_Init()
  if (.not. latkit_has_fourier()) error stop 'this example needs a latkit that was built with an FFT library'
  call make_domains()
  call make_arrays()
  call make_operators()
  step = 0
  do while (step < steps)
    call advance()
    step = step + 1
    if (step == steps / 2) call restart()
  end do
  call compare()
  call latkit_finalize()
  call MPI_Finalize()

contains

  !> The program cuts x and v as it likes, and tells latkit its own box.
  subroutine make_domains()
    integer :: ranks, parts(2), place(2)
    type(MPI_Comm) :: grid

    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    parts = 0
    call MPI_Dims_create(ranks, 2, parts)
    call MPI_Cart_create(MPI_COMM_WORLD, 2, parts, [.false., .false.], .false., grid)
    call MPI_Comm_rank(grid, rank)
    call MPI_Cart_coords(grid, rank, 2, place)
    x0 = nx * place(1) / parts(1) + 1
    x1 = nx * (place(1) + 1) / parts(1)
    v0 = nv * place(2) / parts(2) + 1
    v1 = nv * (place(2) + 1) / parts(2)
    call xyv%create(grid, [nx, ny, nv], first=[x0, 1, v0], last=[x1, ny, v1])
    call MPI_Comm_free(grid)
    call xy%select(xyv, [1, 2])
    call xv%select(xyv, [1, 3])
    call only_x%select(xyv, [1])
    call only_v%select(xyv, [3])
    call spectrum%resize(xyv, [nx, top_mode + 1, nv])
  end subroutine make_domains

  !> latkit finds the ghosts from an array's shape.
  subroutine make_arrays()
    integer :: x, y, v

    allocate (f(x0 - 2:x1 + 2, ny, v0 - 1:v1 + 1), slope(x0:x1, ny, v0:v1), chi(x0:x1, ny, v0:v1))
    allocate (phi(x0:x1, ny), modes(x0:x1, 0:top_mode, v0:v1))
    f_ = latkit_wrap(xyv, f)
    slope_ = latkit_wrap(xyv, slope)
    chi_ = latkit_wrap(xyv, chi)
    phi_ = latkit_wrap(xy, phi)
    modes_ = latkit_wrap(spectrum, modes)
    do concurrent(x=x0:x1, y=1:ny, v=v0:v1)
      f(x, y, v) = start(x, y, v)
    end do
  end subroutine make_arrays

  subroutine make_operators()
    real(dp), target :: averages(x0:x1, v0:v1, -bands:bands), laplacian(x0:x1, -1:1)
    integer :: x, v, k

    call halo%create(f_, [latkit_mirror(), latkit_periodic(), latkit_fixed(0.0_dp)], corners=.false.)
    diffuse = latkit_stencil(reshape([(0, 0, k, k=-1, 1)], [3, 3]), nu * second_derivative)
    allocate (streaming(-2:2, v0:v1))
    do v = v0, v1
      streaming(:, v) = -speed(v) * first_derivative
    end do
    stream = latkit_stencil(reshape([(k, 0, 0, k=-2, 2)], [3, 5]), latkit_wrap(only_v, streaming, component_index=1))

    do concurrent(x=x0:x1, v=v0:v1, k=-bands:bands)
      averages(x, v, k) = gyro_weight(x, k, v)
    end do
    call gyro%create(xyv, 1, latkit_wrap(xv, averages), bands=[bands, bands])
    laplacian = -1
    laplacian(:, 0) = 3
    call poisson%create(xy, 1, latkit_wrap(only_x, laplacian), bands=[1, 1])
    call along_y%create(chi_, modes_, [2])
  end subroutine make_operators

  subroutine advance()
    integer :: k

    ! The field solve runs while the ghosts travel.
    call halo%begin(f_)
    call gyro%apply(phi_, f_)  ! sums over v, which phi lacks
    call poisson%solve(phi_, phi_)
    call gyro%apply(chi_, phi_)
    call along_y%forward(modes_, chi_)
    do k = 0, top_mode
      modes(:, k, :) = cmplx(0, -k, dp) * modes(:, k, :)
    end do
    call along_y%backward(slope_, modes_)
    call halo%wait()
    call stream%apply(slope_, f_, accumulate=.true.)
    call diffuse%apply(slope_, f_, accumulate=.true.)
    f(x0:x1, :, v0:v1) = f(x0:x1, :, v0:v1) + dt * slope
  end subroutine advance

  !> Saves the state, forgets it, and loads it again.
  subroutine restart()
    type(latkit_attributes) :: attributes
    character(4096) :: path

    path = 'fortran-step.npy'
    if (command_argument_count() > 0) call get_command_argument(1, path)
    call attributes%set('step', step)
    call attributes%set('time', step * dt)
    call latkit_save(path, f_, attributes)
    call attributes%free()
    f = 0
    step = 0
    call latkit_load(path, f_, attributes)
    call attributes%get('step', step)
    call attributes%free()
  end subroutine restart

  subroutine compare()
    real(dp) :: whole(nx, ny, nv), error, energy
    integer :: x, y, v

    whole = reshape([(((start(x, y, v), x=1, nx), y=1, ny), v=1, nv)], shape(whole))
    do step = 1, steps
      call plain_step(whole)
    end do
    slope = f(x0:x1, :, v0:v1) - whole(x0:x1, :, v0:v1)
    call latkit_largest_magnitude(slope_, error)
    call latkit_inner_product(f_, f_, energy, reproducible=.true.)
    if (rank == 0) print '(a, f0.10, a, es8.2)', 'sum of squares ', energy, ', largest difference from plain loops ', error
    if (.not. (error < 1e-13_dp .and. abs(energy / sum(whole**2) - 1) < 1e-13_dp)) error stop 'the results differ'
  end subroutine compare

end program fortran_step
