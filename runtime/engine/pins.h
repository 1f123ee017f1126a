// This header has moved. Include the one below instead.
#pragma once

#include "runtime/engine/config/pins.h"
