// MRI operators. With RESIDUA_WITH_FFTW they run on the host; <residua/mri.cuh> adds the device.
#pragma once

#include <residua/image/image_shape.hpp>
#include <residua/mri/cartesian_fft.hpp>
#include <residua/mri/circulant_preconditioner.hpp>
#include <residua/mri/coil_maps.hpp>
#include <residua/mri/detail/fft/fftw_batch.hpp>
#include <residua/mri/field_map.hpp>
#include <residua/mri/fourier_operator.hpp>
#include <residua/mri/normal_operator.hpp>
#include <residua/mri/nufft.hpp>
#include <residua/mri/off_resonance.hpp>
#include <residua/mri/sense.hpp>
#include <residua/mri/trajectory.hpp>
