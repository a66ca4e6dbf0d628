// Finite differences and image penalties. They run wherever the algebra that they are given does.
#pragma once

#include <residua/algebra.hpp>
#include <residua/operators/finite_difference.hpp>
#include <residua/operators/image_shape.hpp>
#include <residua/operators/potentials.hpp>
#include <residua/operators/roughness_penalty.hpp>
#include <residua/operators/tikhonov_penalty.hpp>
