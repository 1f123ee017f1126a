#include "passes/cost/profile.h"

#include "passes/tree/error.h"

#include <algorithm>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sstream>

namespace loopswap::cost {
namespace {

using Json = nlohmann::json;

/// What a value must be to lie within the bounds; null if it does.
const char* violationOf(ProfileEntry::Bounds bounds, double value) {
  switch (bounds) {
  case ProfileEntry::Bounds::NotNegative: return value >= 0 ? nullptr : "0 or more";
  case ProfileEntry::Bounds::Positive: return value > 0 ? nullptr : "more than 0";
  case ProfileEntry::Bounds::ZeroToOne: break;
  }
  return value >= 0 && value <= 1 ? nullptr : "from 0 to 1";
}

/// Takes the JSON parser's events as they come, since a parsed document has lost its line numbers
/// and its repeated keys.
class ProfileReader final : public Json::json_sax_t {
public:
  explicit ProfileReader(std::string_view text) : text_(text), input_(std::string(text)) {}

  MachineProfile read() && {
    Json::sax_parse(input_, this, Json::input_format_t::json, /*strict=*/true,
                    /*ignore_comments=*/true);
    for (const ProfileEntry& entry : entries_)
      if (!seen_.contains(entry.name))
        throw Error(Error::Kind::BadInput, fmt::format("'{}' is missing", entry.name));
    return profile_;
  }

  bool start_object(std::size_t /*size*/) override {
    if (entry_ != nullptr) rejectValue();
    prefixes_.push_back(prefixes_.empty() ? "" : name_ + ".");
    return true;
  }

  bool end_object() override {
    prefixes_.pop_back();
    return true;
  }

  bool key(std::string& key) override {
    name_ = prefixes_.back() + key;
    const auto entry = std::ranges::find(entries_, name_, &ProfileEntry::name);
    entry_ = entry == entries_.end() ? nullptr : &*entry;
    const auto isInside = [group = name_ + "."](const ProfileEntry& other) {
      return other.name.starts_with(group);
    };
    if (entry_ == nullptr && std::ranges::none_of(entries_, isInside))
      reject(fmt::format("'{}' is not part of a machine profile", name_));
    if (!seen_.insert(name_).second) reject(fmt::format("'{}' is given twice", name_));
    return true;
  }

  bool number_float(double value, const std::string& /*text*/) override { return set(value); }
  bool number_integer(std::int64_t value) override { return set(static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) override { return set(static_cast<double>(value)); }

  bool null() override { rejectValue(); }
  bool boolean(bool /*value*/) override { rejectValue(); }
  bool string(std::string& /*value*/) override { rejectValue(); }
  bool binary(Json::binary_t& /*value*/) override { rejectValue(); }
  bool start_array(std::size_t /*size*/) override { rejectValue(); }
  bool end_array() override { rejectValue(); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    // The library's message starts with its own code for the error, and mostly with the position.
    std::string_view why = error.what();
    for (const std::string_view end : {"] ", " - "})
      if (const std::size_t at = why.find(end); at != std::string_view::npos)
        why.remove_prefix(at + end.size());
    reject(name_.empty() ? std::string(why) : fmt::format("after '{}': {}", name_, why));
  }

private:
  bool set(double value) {
    if (entry_ == nullptr) rejectValue();
    if (const char* wanted = violationOf(entry_->bounds, value))
      reject(fmt::format("'{}' must be {}, not {}", name_, wanted, value));
    *entry_->value = value;
    return true;
  }

  [[noreturn]] void rejectValue() const {
    if (prefixes_.empty()) reject("a machine profile must start with '{'");
    reject(fmt::format("'{}' must be {}", name_,
                       entry_ != nullptr ? "a number" : "a group of entries in braces"));
  }

  /// Names the line of the last character that the parser has read. That can be the line break
  /// after a number, which still belongs to the number's line.
  [[noreturn]] void reject(const std::string& why) const {
    const std::streamoff read = input_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    const std::string_view before = text_.substr(0, std::max<std::streamoff>(read - 1, 0));
    throw Error(Error::Kind::BadInput,
                fmt::format("line {}: {}", 1 + std::ranges::count(before, '\n'), why));
  }

  std::string_view text_;
  std::istringstream input_;
  MachineProfile profile_;
  std::vector<ProfileEntry> entries_ = entriesOf(profile_);
  std::set<std::string> seen_;
  /// For each open group, what the names of its entries start with.
  std::vector<std::string> prefixes_;
  /// The full name of the last key, and its entry unless it names a group.
  std::string name_;
  const ProfileEntry* entry_ = nullptr;
};

} // namespace

MachineProfile parseProfile(std::string_view text) { return ProfileReader(text).read(); }

} // namespace loopswap::cost
