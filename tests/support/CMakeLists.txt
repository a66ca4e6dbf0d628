add_library(tridiag_oracle STATIC tridiag.cpp)
target_include_directories(tridiag_oracle PRIVATE ..)
target_link_libraries(tridiag_oracle PRIVATE residua::residua)
residua_enable_warnings(tridiag_oracle)
