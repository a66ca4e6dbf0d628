// MRI operators. With RESIDUA_WITH_FFTW they run on the host; <residua/mri.cuh> adds the device.
#pragma once

#include <residua/operators/image_shape.hpp>
#include <residua/operators/mri/cartesian_fft.hpp>
#include <residua/operators/mri/circulant_preconditioner.hpp>
#include <residua/operators/mri/detail/fftw_batch.hpp>
#include <residua/operators/mri/fourier_operator.hpp>
#include <residua/operators/mri/normal_operator.hpp>
#include <residua/operators/mri/nufft.hpp>
#include <residua/operators/mri/sense.hpp>
#include <residua/operators/mri/trajectory.hpp>
