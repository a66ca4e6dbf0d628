residua_add_python_test(manual test_manual.py)
