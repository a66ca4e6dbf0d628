#include "support/precompiled/sparse_plan_on.hpp"

SUPPORT_SPARSE_PLAN(residua::complex<float>, residua::on_host);
#ifndef __clang_analyzer__  // One type shows clang-tidy all the code.
SUPPORT_SPARSE_PLAN(residua::complex<double>, residua::on_host);
SUPPORT_SPARSE_PLAN(float, residua::on_host);
SUPPORT_SPARSE_PLAN(double, residua::on_host);
#endif
