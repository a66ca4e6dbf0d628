residua_add_example(in_kernel SOURCES main.cu)
