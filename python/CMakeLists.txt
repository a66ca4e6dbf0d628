# The Python package: into a wheel when pip builds it, and otherwise into build/python/, for its tests.

# Sets `folder` to what the Python statement prints, or to nothing if that fails.
function(residua_ask_python folder statement)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "${statement}"
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${folder} "${answer}" PARENT_SCOPE)
endfunction()

find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  residua_ask_python(nanobind_ROOT "import nanobind; print(nanobind.cmake_dir())")
  residua_ask_python(xla_headers "import jaxlib; print(jaxlib.__path__[0] + '/include')")
  residua_ask_python(pytest_file "import numpy, pytest; print(pytest.__file__)")
endif()
if(NOT (nanobind_ROOT AND xla_headers AND (SKBUILD OR pytest_file)))
  set(needs "needs Python 3.11 with its headers, and the packages of python/tests/requirements.txt")
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs Python's headers (python3-dev), nanobind and jaxlib")
  endif()
  message(STATUS "The Python package is left out: it ${needs}")
  add_test(NAME python COMMAND ${CMAKE_COMMAND} -E echo ${needs})
  set_tests_properties(python PROPERTIES SKIP_REGULAR_EXPRESSION needs)
  return()
endif()
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/residua)

function(residua_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  nanobind_add_module(${name} NOMINSIZE NB_SUPPRESS_WARNINGS ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  # Drops cuBLAS, which no solver here calls, and keeps our CUDA runtime apart from a framework's.
  target_link_options(${name} PRIVATE LINKER:--as-needed,--exclude-libs,ALL)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON)
  residua_enable_warnings(${name})
  if(SKBUILD)
    install(TARGETS ${name} LIBRARY DESTINATION residua COMPONENT python)
  endif()
endfunction()

residua_add_module(_core
  SOURCES src/core_module.cpp src/xla_handlers.cpp
  LIBRARIES residua_precompiled residua_control_solvers residua_sparse_plans)
target_include_directories(_core SYSTEM PRIVATE ${xla_headers})
# With -Wpedantic, g++ refuses XLA's C header.
set_source_files_properties(src/xla_handlers.cpp PROPERTIES COMPILE_OPTIONS -Wno-pedantic)
target_compile_definitions(_core PRIVATE RESIDUA_BATCHED_METHOD=${residua_batched_method})

# A module of its own, so that only `sense` needs cuFFT and FFTW.
if(TARGET residua_sense_reconstruction)
  residua_add_module(_mri SOURCES src/mri_module.cpp LIBRARIES residua_sense_reconstruction)
endif()

if(NOT SKBUILD)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/residua residua/*.py)
  file(MAKE_DIRECTORY ${package}/_jax)
  foreach(source IN LISTS sources)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/residua/${source} ${package}/${source} SYMBOLIC)
  endforeach()
  add_subdirectory(tests)
endif()
