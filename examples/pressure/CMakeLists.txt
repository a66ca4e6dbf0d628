residua_obtain_libpng()
if(TARGET PNG::PNG)
  residua_add_example(pressure SOURCES main.cpp LIBRARIES PNG::PNG)
endif()
