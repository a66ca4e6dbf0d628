residua_add_example(mpc SOURCES main.cpp)
