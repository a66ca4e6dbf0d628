// Solvers as programs, with the host lowering. <residua/program.cuh> adds those of the device.
#pragma once

#include <residua/program/compiled.hpp>
#include <residua/program/expressions.hpp>
#include <residua/program/operator.hpp>
#include <residua/program/stages.hpp>
#include <residua/program/symbols.hpp>
#include <residua/program/target.hpp>
