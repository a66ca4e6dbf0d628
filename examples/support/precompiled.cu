#include "support/precompiled.cuh"

template class residua::batched::solver<float>;
template class residua::batched::solver<double>;
