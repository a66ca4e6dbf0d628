#include "support/precompiled.cuh"

template class residua::batched::solver<float>;
