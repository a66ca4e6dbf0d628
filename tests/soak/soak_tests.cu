#include "soak/memory_cases.cuh"
#include "soak/random_cases.cuh"
#include "soak/referee_cases.hpp"
