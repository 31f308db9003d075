! Reconstructs the phantom of phantom.h through iso_c_binding, in Fortran's own order of axes.
module kplane
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: kplane_float64 = 2

  type, bind(c) :: kplane_array
    type(c_ptr) :: data
    integer(c_int32_t) :: type, axes
    integer(c_int64_t) :: shape(10) = 0, strides(10) = 0
  end type

  type, bind(c) :: kplane_transform_spec
    integer(c_int64_t) :: dim, rank, views
    type(c_ptr) :: shape, frames
    type(c_ptr) :: spacing = c_null_ptr, detector_shape = c_null_ptr, detector_spacing = c_null_ptr
    type(c_ptr) :: detector_offset = c_null_ptr, weights = c_null_ptr
    real(c_double) :: tol = 0
    integer(c_int32_t) :: method = 0, any_matrices = 0
  end type

  interface
    integer(c_int) function kplane_frames_from_angles(radians, count, frames) bind(c)
      import
      real(c_double), intent(in) :: radians(*)
      integer(c_int64_t), value :: count
      real(c_double), intent(out) :: frames(*)
    end function

    integer(c_int) function kplane_transform_create(spec, options, transform) bind(c)
      import
      type(kplane_transform_spec), intent(in) :: spec
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: transform
    end function

    integer(c_int) function kplane_fbp(transform, views, volume, window, options) bind(c)
      import
      type(c_ptr), value :: transform, options
      type(kplane_array), value :: views, volume
      integer(c_int), value :: window
    end function

    subroutine kplane_transform_destroy(transform) bind(c)
      import
      type(c_ptr), value :: transform
    end subroutine
  end interface

contains

  ! Element (i, j) of the matrix is element [i - 1, j - 1] to kplane.
  type(kplane_array) function view_of(matrix)
    real(c_double), target, contiguous :: matrix(:, :)
    view_of%data = c_loc(matrix)
    view_of%type = kplane_float64
    view_of%axes = 2
    view_of%shape(:2) = shape(matrix)
    view_of%strides(:2) = [1, size(matrix, 1)]
  end function
end module

program reconstruct
  use kplane
  implicit none
  integer, parameter :: rows = 96, columns = 80, count = 150, bins = 129, dp = c_double
  real(dp), parameter :: pi = acos(-1.0_dp), width = 6
  integer(c_int64_t), target :: grid(2) = [rows, columns], detector = bins
  real(dp), target, save :: frames(2, count), views(count, bins), image(rows, columns)
  real(dp), save :: truth(rows, columns), error
  type(c_ptr) :: op
  integer :: i, j

  if (kplane_frames_from_angles([(pi * i / count, i = 1, count)], int(count, c_int64_t), frames) /= 0) &
    error stop "no frames"
  do concurrent (i = 1:count, j = 1:bins)
    views(i, j) = sqrt(2 * pi) * width * bell(j - (bins + 1) / 2.0_dp - 9 * frames(1, i) + 5 * frames(2, i))
  end do
  do concurrent (i = 1:rows, j = 1:columns)
    truth(i, j) = bell(i - (rows + 1) / 2.0_dp - 9) * bell(j - (columns + 1) / 2.0_dp + 5)
  end do

  if (kplane_transform_create(kplane_transform_spec(2, 1, count, c_loc(grid), c_loc(frames), &
                              detector_shape=c_loc(detector)), c_null_ptr, op) /= 0) error stop "no plan"
  if (kplane_fbp(op, view_of(views), view_of(image), 0, c_null_ptr) /= 0) error stop "no image"
  call kplane_transform_destroy(op)

  error = norm2(image - truth) / norm2(truth)
  print '(a, es8.1)', "error ", error
  if (.not. error < 1e-3) error stop "the image is wrong"

contains

  pure real(dp) function bell(x)
    real(dp), intent(in) :: x
    bell = exp(-x**2 / (2 * width**2))
  end function
end program
