/* Tuning shared between MPI ranks. Link with -lloopswap-mpi. */
#ifndef LOOPSWAP_MPI_H
#define LOOPSWAP_MPI_H

#include "loopswap.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A collective call, and the only time that loopswap communicates. Ranks with the same CPU and
 * shape pool their measurements, all take the fastest variant that any has found, and divide the
 * untried candidates. Call it once before the kernels first run, and then every second or so. */
loopswap_status loopswap_mpi_share(MPI_Comm communicator);

#ifdef __cplusplus
}
#endif

#endif
