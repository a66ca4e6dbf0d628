// Penalised weighted least squares on the CPU, with its penalties. <residua/pwls.cuh> adds the GPU.
#pragma once

#include <residua/image/penalty_for_each.hpp>
#include <residua/image/roughness_penalty.hpp>
#include <residua/image/tikhonov_penalty.hpp>
#include <residua/solvers/pwls.hpp>
#include <residua/solvers/pwls_batch.hpp>
