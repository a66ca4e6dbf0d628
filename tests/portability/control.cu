// The control solver's batched kernel, for sizes that are known only at run time. Only compiled.
#include <residua/control.cuh>

template class residua::control::solver<float>;
