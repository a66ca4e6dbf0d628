if(NOT TARGET recon_sense)
  return()
endif()

set(environment
  RECON_SENSE=$<TARGET_FILE:recon_sense>
  RECON_SENSE_HAS_FFTW=$<TARGET_EXISTS:residua::fftw>
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})

# One CTest test a class, so that a missing GPU, FFTW, BART or data set shows as a skip.
foreach(cases refusals.Refusals bart_files.BartFiles reconstructing.Reconstructing
              reconstructing.ReconstructingOnGpu references.References references.ReferencesOnGpu
              series.Series series.SeriesOnGpu against_bart.AgainstBart against_bart.AgainstBartOnGpu)
  residua_add_python_test(recon_sense_program/${cases} ../solve_sparse/run_cases.py ${cases})
  set_tests_properties(recon_sense_program/${cases} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 4)
endforeach()
