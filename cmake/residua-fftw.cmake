# residua::fftw: FFTW in float and double, for the host side of residua::mri. It is defined only if FFTW is found
# and RESIDUA_WITH_FFTW is not off. An installed package reads this file too, so the consumer decides.
if(TARGET residua::fftw OR (DEFINED RESIDUA_WITH_FFTW AND NOT RESIDUA_WITH_FFTW))
  return()
endif()

find_path(RESIDUA_FFTW_INCLUDE_DIR fftw3.h HINTS ${FFTW_ROOT} ENV FFTW_ROOT PATH_SUFFIXES include)
find_library(RESIDUA_FFTW_FLOAT fftw3f HINTS ${FFTW_ROOT} ENV FFTW_ROOT PATH_SUFFIXES lib)
find_library(RESIDUA_FFTW_DOUBLE fftw3 HINTS ${FFTW_ROOT} ENV FFTW_ROOT PATH_SUFFIXES lib)
mark_as_advanced(RESIDUA_FFTW_INCLUDE_DIR RESIDUA_FFTW_FLOAT RESIDUA_FFTW_DOUBLE)

if(RESIDUA_FFTW_INCLUDE_DIR AND RESIDUA_FFTW_FLOAT AND RESIDUA_FFTW_DOUBLE)
  add_library(residua::fftw INTERFACE IMPORTED GLOBAL)
  target_include_directories(residua::fftw INTERFACE ${RESIDUA_FFTW_INCLUDE_DIR})
  target_link_libraries(residua::fftw INTERFACE ${RESIDUA_FFTW_FLOAT} ${RESIDUA_FFTW_DOUBLE})
  target_compile_definitions(residua::fftw INTERFACE RESIDUA_WITH_FFTW)
endif()
