# Run by CTest with `cmake -P`: builds consumer/ in `work`, against the sources or an installed copy.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${work})
if(way STREQUAL "installed")
  set(prefix "${work}/moved prefix")
  run(${CMAKE_COMMAND} --install ${residua_build} --prefix ${work}/prefix)
  file(RENAME ${work}/prefix ${prefix})
  set(location -DCMAKE_PREFIX_PATH=${prefix})

  file(GLOB_RECURSE package_files ${prefix}/*.cmake)
  foreach(file IN LISTS package_files)
    file(STRINGS ${file} absolute_paths REGEX "[\" ;]/[a-z]+/")
    if(absolute_paths)
      message(FATAL_ERROR "${file} records a path of the machine that installed it: ${absolute_paths}")
    endif()
  endforeach()
else()
  set(location -DRESIDUA_SOURCE=${residua_source})
endif()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${work}/build -G ${generator} ${location}
    -DCMAKE_CXX_COMPILER=${cxx} -DCMAKE_CUDA_COMPILER=${nvcc} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON)

file(READ ${work}/build/compile_commands.json commands)
string(JSON sources LENGTH ${commands})
if(NOT sources EQUAL 3)
  message(FATAL_ERROR "The consumer has 3 sources, but its build compiles ${sources}:\n${commands}")
endif()
if(commands MATCHES "[ =]-(W[a-z]+|O[0-3])")
  message(FATAL_ERROR "The consumer inherited the flag ${CMAKE_MATCH_0}:\n${commands}")
endif()

run(${CMAKE_COMMAND} --build ${work}/build)
run(${work}/build/host_program)
