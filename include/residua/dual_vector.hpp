// residua::dual_vector, its guards and its diagnostics. Compiles with a plain C++20 compiler.
#pragma once

#include <residua/runtime/backend.hpp>
#include <residua/runtime/coherence.hpp>
#include <residua/runtime/error.hpp>
#include <residua/runtime/side.hpp>
#include <residua/vector/dual_vector.hpp>
#include <residua/vector/guard.hpp>
#include <residua/vector/matrix_view.hpp>
#include <residua/vector/tracked_view.hpp>
