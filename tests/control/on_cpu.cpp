// The batched solver's cases on the CPU.
#include "control/answer_cases.hpp"
#include "control/loop_cases.hpp"
#include "control/misuse_cases.hpp"
#include "control/soak_cases.hpp"
