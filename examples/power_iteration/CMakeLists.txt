residua_add_example(power_iteration SOURCES main.cu)
