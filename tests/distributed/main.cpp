// Every rank runs every case. The cases use CHECK and never REQUIRE, which would leave the other ranks
// waiting.
#include <mpi.h>

#include <catch2/catch_session.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int status = Catch::Session().run(argc, argv);
  MPI_Finalize();
  return status;
}
