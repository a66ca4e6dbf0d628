if(TARGET residua::mpi)
  residua_add_example(heat_mpi SOURCES main.cpp LIBRARIES residua::mpi)
endif()
