// One translation unit, so that the headers and the templates that the cases share are compiled once.
#include "io/cfl_cases.hpp"
#include "io/matrix_market_reading_cases.hpp"
#include "io/matrix_market_refusal_cases.hpp"
#include "io/matrix_market_writing_cases.hpp"
#include "io/npy_reading_cases.hpp"
#include "io/npy_refusal_cases.hpp"
#include "io/npy_writing_cases.hpp"
#include "io/output_file_cases.hpp"
