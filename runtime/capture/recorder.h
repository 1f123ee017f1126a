// The runtime under `loopswap tune`: every call runs the original, some are timed, and one call of
// each hot shape is saved.
#pragma once

#include "protocol/embedded_region.h"
#include "runtime/engine/config/config.h"

namespace loopswap::capture {

/// Names the directory for the captures. Only `loopswap tune` sets it.
inline constexpr const char* directoryVariable = "LOOPSWAP_CAPTURE";

/// Whether that variable is set, in which case the functions below replace the engine.
bool startRecording(const engine::Config& config);
bool isRecording() noexcept;
/// Brings the captures' times up to date.
void finishRecording() noexcept;

/// These are the runtime's entry points around a region's call.
std::int32_t enter(protocol::RegionSlot& slot, protocol::Word* frame,
                   protocol::Probe& probe) noexcept;
void leave(protocol::Probe& probe) noexcept;

} // namespace loopswap::capture
