// The keys of stored entries are the names of C++ members, so renaming one would lose its data.
#include "runtime/store/store.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace loopswap::store {
namespace {

nlohmann::json fieldsOf(protocol::Bytes packet) {
  return nlohmann::json::from_msgpack(protocol::unpack(packet).value_or(protocol::Bytes()))
      .flatten();
}

TEST(Formats, AnExportOfVersionOneIsReadWhole) {
  const protocol::Bytes file = readFile(RELEASED_EXPORT);
  const std::vector<Entry> entries = decodeEntries(file);
  ASSERT_EQ(entries.size(), 1);
  EXPECT_EQ(entries[0].kernel, "scale_columns");
  EXPECT_EQ(entries[0].key.sizes, std::vector<protocol::Word>{300});
  EXPECT_GT(entries[0].originalNs, entries[0].winnerNs);

  const nlohmann::json written = fieldsOf(file);
  const nlohmann::json kept = fieldsOf(encodeEntries(entries));
  for (const auto& [path, value] : written.items())
    EXPECT_EQ(kept.value(path, nlohmann::json("lost")), value) << path;
}

} // namespace
} // namespace loopswap::store
