if(TARGET residua::mpi)
  residua_add_example(batch_mpi SOURCES main.cpp LIBRARIES residua::mpi)
endif()
