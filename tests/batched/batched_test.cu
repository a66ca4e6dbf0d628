// The cases of batched/, in one translation unit so that their kernels are compiled once.
#include "batched/choice_cases.cuh"
#include "batched/contract_cases.cuh"
#include "batched/direct_cases.cuh"
#include "batched/factor_cases.cuh"
#include "batched/lent_cases.cuh"
#include "batched/solve_cases.cuh"
#include "batched/stream_cases.cuh"
#include "portability/launch_cases.cuh"
