// The kernels of every method and path of the batched solver. Only compiled.
#include <residua/batched.cuh>

template class residua::batched::solver<float, 14>;
