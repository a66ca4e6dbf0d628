#include <residua/sparse.cuh>

#include "support/precompiled/sparse_plan_on.hpp"

SUPPORT_SPARSE_PLAN(residua::complex<float>, residua::on_device);
#ifndef __clang_analyzer__  // One type shows clang-tidy all the code.
SUPPORT_SPARSE_PLAN(residua::complex<double>, residua::on_device);
SUPPORT_SPARSE_PLAN(float, residua::on_device);
SUPPORT_SPARSE_PLAN(double, residua::on_device);
#endif
