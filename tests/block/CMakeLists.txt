residua_add_test(block_emulated SOURCES in_emulator.cpp ../simt/simt.cpp ../simt/fibre.cpp LIBRARIES tridiag_oracle SANITIZE)
residua_add_test(block_device SOURCES on_device.cu LIBRARIES tridiag_oracle)
