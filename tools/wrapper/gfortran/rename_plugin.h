#pragma once

namespace loopswap::gfortran {

/// Tells the renaming plugin which modules gfortran compiled, one per line.
inline constexpr const char* modulesVariable = "LOOPSWAP_PLUGIN_GFORTRAN_MODULES";

} // namespace loopswap::gfortran
