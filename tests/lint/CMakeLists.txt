foreach(part layout unchanged)
  residua_add_python_test(lint/${part} test_${part}.py)
  set_tests_properties(lint/${part} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/.ci)
endforeach()
