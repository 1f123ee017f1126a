// This header has moved. Include the one below instead.
#pragma once

#include "runtime/engine/process/process_host.h"
