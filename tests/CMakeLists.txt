# Catch2's CMake module lies beside an installed package's configuration, or in the sources' extras/.
list(APPEND CMAKE_MODULE_PATH ${Catch2_DIR} ${Catch2_SOURCE_DIR}/extras)
include(Catch)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/environment.cmake)

set(RESIDUA_SANITIZER_SHARDS 4 CACHE STRING "Processes that share a test program under compute-sanitizer")
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)

# Catch2 3.6 exits with 4 both when every case was skipped and when four assertions failed, so its summary must tell.
set(residua_all_cases_skipped "test.cases:[^a-z]+skipped")

# Beside other processes, the tools now and then report or fault on valid accesses in WHILE nodes and in concurrent
# streams. Each of a graph's kernels, and each exchange between ranks, also waits for a time slice.
set(residua_sanitized_alone
  "^((vector|algebra|mri|multigrid|null_space|released|distributed)_device|program|solver|sense|null_space|soak)_tests$")

# residua_add_compute_sanitizer_run(test program OPTIONS ... ARGUMENTS ... [LAUNCHER ...] [ENVIRONMENT ...]). The options
# are the tool's, and a launcher starts the tool. The test exists only for `ctest -C compute-sanitizer`.
function(residua_add_compute_sanitizer_run test program)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "OPTIONS;ARGUMENTS;LAUNCHER;ENVIRONMENT")
  # Tests provoke API errors on purpose, and a shard may hold only cases for the CPU.
  add_test(NAME ${test} CONFIGURATIONS compute-sanitizer
    COMMAND ${arg_LAUNCHER} ${PROJECT_SOURCE_DIR}/tests/compute_sanitizer ${CUDAToolkit_BIN_DIR}
            ${arg_OPTIONS} --error-exitcode 1 --report-api-errors no --require-cuda-init no
            $<TARGET_FILE:${program}> ${arg_ARGUMENTS})
  set_tests_properties(${test} PROPERTIES LABELS compute-sanitizer)
  set_property(TEST ${test} PROPERTY ENVIRONMENT RESIDUA_SOAK_SYSTEMS=40 ${arg_ENVIRONMENT})
  if(program MATCHES ${residua_sanitized_alone})
    set_tests_properties(${test} PROPERTIES RUN_SERIAL ON)
  endif()
endfunction()

# The runs of a test program under each of the four tools. Any keywords are those above, and add to them.
function(residua_add_compute_sanitizer_runs name)
  if(name MATCHES ${residua_sanitized_alone})
    set(RESIDUA_SANITIZER_SHARDS 1)
  endif()
  math(EXPR last_shard "${RESIDUA_SANITIZER_SHARDS} - 1")
  foreach(tool memcheck racecheck synccheck initcheck)
    set(cases "~[slow]")
    set(kernels "")
    if(tool STREQUAL racecheck)
      # The exclusions below would leave it no case.
      if(name STREQUAL sense_tests)
        continue()
      endif()
      # It checks only shared memory, which these kernels do not use, and set-ups launch them by the thousand.
      foreach(name_part for_each_index_kernel 3amg11step_kernel 3amg12fused_kernel)
        list(APPEND kernels --kernel-name-exclude kns=${name_part})
      endforeach()
      # In a WHILE node it reports races between the shared memory of different kernels, and crashes. The gated lowering
      # runs the same kernels.
      string(APPEND cases "~[while]")
      # It would take many minutes over each of these. Shorter cases have clusters and segments too.
      string(APPEND cases "~[long]")
      # It takes milliseconds over each kernel of a graph, and a gated solver has thousands. A few cases have fewer.
      if(NOT name STREQUAL program_tests)
        string(APPEND cases "~[gated]")
      endif()
    elseif(tool STREQUAL synccheck)
      # In that case's graph it takes every barrier for divergent, even in a kernel that has nothing else.
      string(APPEND cases "~[callers_while]")
      # This kernel has no barrier and no shuffle to check. Instrumenting it makes the tool report on other kernels.
      list(APPEND kernels --kernel-name-exclude kns=9vote_work)
    endif()
    foreach(shard RANGE ${last_shard})
      # The check of stream order, a default from CUDA 13.1 on, reports on graphs; see docs/contributing/testing.md.
      residua_add_compute_sanitizer_run(${name}/${tool}/${shard} ${name}
        OPTIONS --tool ${tool} ${kernels} --track-stream-ordered-races no
        ARGUMENTS "${cases}" --allow-running-no-tests --shard-count ${RESIDUA_SANITIZER_SHARDS} --shard-index ${shard}
        ${ARGN})
    endforeach()
  endforeach()
endfunction()

set(residua_sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -g1 -fno-omit-frame-pointer)

# residua_add_test(name SOURCES ... [LIBRARIES ...] [SANITIZE] [NEEDS_GPU]): a Catch2 program, one CTest test a case.
# SANITIZE builds a program that has no CUDA sources with AddressSanitizer and UndefinedBehaviorSanitizer.
# NEEDS_GPU marks one whose every case skips without a GPU.
function(residua_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SANITIZE;NEEDS_GPU" "" "")
  if(arg_NEEDS_GPU AND RESIDUA_SPARES_GPU_PROGRAMS)
    residua_add_program(${name} tests COMPILE_ONLY ${arg_UNPARSED_ARGUMENTS})
    target_link_libraries(${name} PRIVATE Catch2::Catch2)
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "needs a CUDA device")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "needs a CUDA device")
    return()
  endif()
  residua_add_program(${name} tests ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE Catch2::Catch2WithMain)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

  set(properties SKIP_REGULAR_EXPRESSION ${residua_all_cases_skipped})
  get_target_property(cuda_sources ${name} SOURCES)
  list(FILTER cuda_sources INCLUDE REGEX "\\.cu$")
  if(arg_SANITIZE AND cuda_sources)
    message(FATAL_ERROR "${name}: SANITIZE is for programs without CUDA sources, but it has ${cuda_sources}")
  elseif(arg_SANITIZE)
    target_compile_options(${name} PRIVATE ${residua_sanitizers} $<IF:$<BOOL:${RESIDUA_QUICK_BUILD}>,-Og,-O1> -UNDEBUG)
    # With a sanitizer, g++ keeps even unused libraries, and the leak check would search cuBLAS's data after each case.
    target_link_options(${name} PRIVATE ${residua_sanitizers} LINKER:--as-needed)
    # The CUDA driver maps memory in the range that AddressSanitizer would otherwise protect.
    list(APPEND properties ENVIRONMENT ASAN_OPTIONS=protect_shadow_gap=0)
  elseif(cuda_sources)
    residua_add_compute_sanitizer_runs(${name})
  endif()

  catch_discover_tests(${name} TEST_PREFIX "${name}/" PROPERTIES ${properties})
endfunction()

# residua_add_python_test(name script [arguments...]). Without Python, CTest lists the test as not run.
function(residua_add_python_test name script)
  cmake_path(ABSOLUTE_PATH script)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests/headers)
  if(NOT Python3_Interpreter_FOUND)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

# residua_add_compile_test(name script [arguments...]): a Python test that only compiles, which CI repeats only when its
# inputs have changed. They are the script, the files among the arguments, and all that those include or import.
function(residua_add_compile_test name script)
  cmake_path(ABSOLUTE_PATH script)
  residua_add_python_test(${name} ${PROJECT_SOURCE_DIR}/.ci/unchanged.py ${Python3_EXECUTABLE} -B ${script} ${ARGN})
endfunction()

residua_add_subfolders()
