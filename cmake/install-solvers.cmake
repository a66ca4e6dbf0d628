# The install component `solvers`: the command-line solvers, which run without the build folder.
set(solvers solve_tridiag solve_sparse)
set(if_built solve_control)
if(TARGET recon_sense)
  list(APPEND solvers recon_sense)
endif()
foreach(solver solve_sparse_mpi recon_sense_mpi)
  if(TARGET ${solver})
    list(APPEND if_built ${solver})
  endif()
endforeach()

# They find the toolkit's libraries where the build did, and those obtained into the build folder in `own_libraries`.
set(own_libraries ${CMAKE_INSTALL_LIBDIR}/residua)
file(RELATIVE_PATH from_solvers ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/residua)
set_property(TARGET ${solvers} ${if_built} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${from_solvers})
set_target_properties(${solvers} ${if_built} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# These need no library that the others do not. A dependency set takes no program that may be missing.
install(TARGETS ${if_built} RUNTIME COMPONENT solvers OPTIONAL)
install(TARGETS ${solvers} RUNTIME_DEPENDENCY_SET solver_libraries RUNTIME COMPONENT solvers)
install(RUNTIME_DEPENDENCY_SET solver_libraries
  PRE_INCLUDE_REGEXES "^lib(fftw3|png|z\\.)" PRE_EXCLUDE_REGEXES .
  POST_INCLUDE_REGEXES "/deps/(fftw|libpng)-[0-9.]+/" POST_EXCLUDE_REGEXES .
  LIBRARY DESTINATION ${own_libraries} COMPONENT solvers)
