residua_add_example(coherence SOURCES coherence.cu)
