# residua::mri: the MRI operators, with cuFFT on the device and FFTW on the host.
option(RESIDUA_WITH_FFTW "Run the MRI operators on the CPU too, by linking FFTW, which is under the GPL" ON)

# Defined even without cuFFT, as the machine that uses an installed package may have it.
add_library(residua_mri INTERFACE)
target_link_libraries(residua_mri INTERFACE residua CUDA::cufft $<TARGET_NAME_IF_EXISTS:residua::fftw>)

if(NOT TARGET CUDA::cufft)
  message(STATUS "The CUDA toolkit has no cuFFT, so residua::mri is left out")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/residua-fftw.cmake)
if(RESIDUA_WITH_FFTW AND NOT TARGET residua::fftw AND COMMAND residua_obtain_fftw)
  residua_obtain_fftw()
endif()

add_library(residua::mri ALIAS residua_mri)
