residua_add_example(control_in_kernel SOURCES main.cu NEEDS_GPU)
