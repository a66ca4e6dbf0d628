residua_add_test(simt_test SOURCES simt_test.cpp simt.cpp fibre.cpp SANITIZE)
