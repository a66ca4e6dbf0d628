# CTest reads this, and every test inherits it.

# Beside another test, an OpenMP thread that spins keeps the core from the one that it waits for.
set(ENV{OMP_WAIT_POLICY} passive)
