// libloopswap-mpi.so lets the ranks of a job share their winners. The exchange itself is in the
// runtime (runtime/api/exchange.h), and this library only carries its bytes over a communicator. It
// is separate so that the runtime does not depend on any MPI library.
#include "loopswap/loopswap_mpi.h"
#include "runtime/api/exchange.h"

namespace {

class MpiTransport final : public loopswap::api::Transport {
public:
  explicit MpiTransport(MPI_Comm communicator) : communicator_(communicator) {}

  bool send(std::uint32_t to, const void* data, std::size_t bytes) override {
    return MPI_Send(data, int(bytes), MPI_BYTE, int(to), 0, communicator_) == MPI_SUCCESS;
  }
  std::int64_t nextSize(std::uint32_t from) override {
    MPI_Status status;
    int bytes = -1;
    if (MPI_Probe(int(from), 0, communicator_, &status) == MPI_SUCCESS)
      MPI_Get_count(&status, MPI_BYTE, &bytes);
    return bytes;
  }
  bool receive(std::uint32_t from, void* data, std::size_t bytes) override {
    return MPI_Recv(data, int(bytes), MPI_BYTE, int(from), 0, communicator_, MPI_STATUS_IGNORE) ==
           MPI_SUCCESS;
  }

private:
  MPI_Comm communicator_;
};

loopswap_status refuse(const char* problem) {
  return loopswap_private_exchange(nullptr, 0, 0, problem);
}

bool mpiIsRunning() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

} // namespace

loopswap_status loopswap_mpi_share(MPI_Comm communicator) {
  if (!mpiIsRunning()) return refuse("MPI is not running");
  if (communicator == MPI_COMM_NULL) return refuse("the communicator is null");
  int joinsTwoGroups = 0;
  MPI_Comm_test_inter(communicator, &joinsTwoGroups);
  if (joinsTwoGroups != 0) return refuse("it is an inter-communicator");
  // On a copy, our messages cannot match the application's receives.
  MPI_Comm own = MPI_COMM_NULL;
  if (MPI_Comm_dup(communicator, &own) != MPI_SUCCESS)
    return refuse("the communicator cannot be duplicated");
  int rank = 0;
  int rankCount = 1;
  MPI_Comm_rank(own, &rank);
  MPI_Comm_size(own, &rankCount);
  MpiTransport transport(own);
  const loopswap_status status = loopswap_private_exchange(&transport, rank, rankCount, nullptr);
  MPI_Comm_free(&own);
  return status;
}

extern "C" loopswap_status loopswap_mpi_share_f(MPI_Fint communicator) {
  return mpiIsRunning() ? loopswap_mpi_share(MPI_Comm_f2c(communicator))
                        : refuse("MPI is not running");
}
