// The MRI operators of <residua/mri.hpp>, on the device too.
#pragma once

#include <residua/core/detail/for_each_index.cuh>
#include <residua/mri.hpp>
#include <residua/operators/mri/detail/cufft_batch.hpp>
#include <residua/operators/mri/detail/fused_launch.cuh>
#include <residua/operators/mri/detail/key_sorter.cuh>
