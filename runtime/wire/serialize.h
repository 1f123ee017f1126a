// This folder turns the protocol's types into bytes, for the worker's socket and the store's files
// alike. A payload is MessagePack, and packet.cpp frames it with a version and a checksum. Fields
// go by name, and a missing one keeps its default, so that stored entries outlive additions.
#pragma once

#include "protocol/wire.h"

#include <nlohmann/json.hpp>

namespace nlohmann {

template <class T> struct adl_serializer<std::optional<T>> {
  // NOLINTNEXTLINE(readability-identifier-naming)
  static void to_json(json& out, const std::optional<T>& value) {
    if (value) out = *value;
  }
  // NOLINTNEXTLINE(readability-identifier-naming)
  static void from_json(const json& in, std::optional<T>& value) {
    if (!in.is_null()) value = in.get<T>();
  }
};

template <> struct adl_serializer<loopswap::protocol::Bytes> {
  // NOLINTNEXTLINE(readability-identifier-naming)
  static void to_json(json& out, const loopswap::protocol::Bytes& bytes) {
    out = json::binary(bytes);
  }
  // NOLINTNEXTLINE(readability-identifier-naming)
  static void from_json(const json& in, loopswap::protocol::Bytes& bytes) {
    bytes.assign(in.get_binary().begin(), in.get_binary().end());
  }
};

} // namespace nlohmann

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types and fields.
#define LOOPSWAP_READ_FIELD(name)                                                                  \
  if (const auto found = in.find(#name); found != in.end()) found->get_to(value.name);
#define LOOPSWAP_WRITE_FIELD(name) out[#name] = value.name;
#define LOOPSWAP_DECLARE_FIELDS(Type)                                                              \
  void to_json(nlohmann::json& out, const Type& value);                                            \
  void from_json(const nlohmann::json& in, Type& value);
#define LOOPSWAP_DEFINE_FIELDS(Type, ...)                                                          \
  void to_json(nlohmann::json& out, const Type& value) {                                           \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(LOOPSWAP_WRITE_FIELD, __VA_ARGS__))                   \
  }                                                                                                \
  void from_json(const nlohmann::json& in, Type& value) {                                          \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(LOOPSWAP_READ_FIELD, __VA_ARGS__))                    \
  }

// NOLINTEND(bugprone-macro-parentheses)

namespace loopswap::protocol {

LOOPSWAP_DECLARE_FIELDS(Guard)
LOOPSWAP_DECLARE_FIELDS(LevelMisses)
LOOPSWAP_DECLARE_FIELDS(LineMisses)
LOOPSWAP_DECLARE_FIELDS(Remark)
LOOPSWAP_DECLARE_FIELDS(ShapeRequest)
LOOPSWAP_DECLARE_FIELDS(ShapeDescription)
LOOPSWAP_DECLARE_FIELDS(Measurement)
LOOPSWAP_DECLARE_FIELDS(CompiledVariant)

/// Throws WireError.
nlohmann::json parseMessagePack(std::span<const std::uint8_t> payload);

/// Throws WireError.
template <class T> T fromMessagePack(std::span<const std::uint8_t> payload) {
  try {
    return parseMessagePack(payload).get<T>();
  } catch (const nlohmann::json::exception& error) {
    throw WireError(error.what());
  }
}

} // namespace loopswap::protocol
