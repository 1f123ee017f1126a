// This header has moved. Include the one below instead.
#pragma once

#include "runtime/engine/context/context.h"
