#include "runtime/store/store.h"
#include "tools/cli/commands.h"
#include "tools/cli/terminal.h"
#include "tools/report/text_table.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace loopswap::cli {
namespace {

store::Store configuredStore() {
  const std::filesystem::path directory = store::configuredDirectory();
  if (directory.empty())
    throw std::runtime_error("there is no store: set LOOPSWAP_STORE to a directory");
  return store::Store(directory);
}

std::vector<store::Entry> entriesOf(const store::Store& source) {
  store::Listing listing = source.loadAll();
  for (const std::string& problem : listing.problems) printMessage("warning: skipping " + problem);
  return std::move(listing.entries);
}

void printEntry(const store::Entry& entry) {
  const store::Key& key = entry.key;
  std::string heading = fmt::format("{} at {}:{}", entry.kernel, entry.file, entry.line);
  for (std::size_t i = 0; i < key.sizes.size(); ++i)
    heading += fmt::format(" {}={}", entry.sizeNames[i], static_cast<std::int64_t>(key.sizes[i]));
  std::string time =
      entry.winnerNs > 0 ? fmt::format("{:.4g} ms", entry.winnerNs / 1e6) : "not timed";
  if (entry.winnerNs > 0 && entry.originalNs > 0)
    time += fmt::format(", {:.2f}x the original", entry.originalNs / entry.winnerNs);
  fmt::print("{}\n  for:      {}, {}, threads={}\n  schedule: {}\n  time:     {}\n  search:   {}, "
             "{} measured{}\n",
             report::printable(heading), report::printable(key.cpu),
             key.fastMath ? "fast" : "exact", key.threads,
             report::printable(entry.winner.candidate.schedule), time,
             entry.settled ? "finished" : "unfinished", entry.measurements.size(),
             entry.compiler.empty() ? "; to be compiled on first use" : "");
}

void list() {
  std::vector<store::Entry> entries = entriesOf(configuredStore());
  std::ranges::sort(entries, {}, [](const store::Entry& entry) {
    return std::tie(entry.file, entry.line, entry.key.sizes);
  });
  for (const store::Entry& entry : entries) printEntry(entry);
  if (entries.empty()) printMessage(store::configuredDirectory().string() + " has no entries");
}

std::vector<store::Entry> readSource(const std::string& path) {
  if (std::filesystem::is_directory(path)) {
    if (!std::filesystem::exists(path + "/v1"))
      throw std::runtime_error(path + " is not a store, or is one of a newer version than 1");
    return entriesOf(store::Store(path));
  }
  try {
    return store::decodeEntries(store::readFile(path));
  } catch (const protocol::WireError& error) {
    throw std::runtime_error(path + " is not a readable export: " + error.what());
  }
}

void merge(const std::vector<std::string>& sources) {
  // Everything is read first, so that one bad source changes nothing.
  std::vector<store::Entry> entries;
  for (const std::string& source : sources) store::poolEntries(entries, readSource(source));
  store::Store target = configuredStore();
  std::size_t added = 0;
  for (store::Entry& entry : entries) {
    store::dropObject(entry);
    added += target.save(entry);
  }
  fmt::print("entries merged: {}; kept as they were: {}\n", added, entries.size() - added);
}

} // namespace

void addStoreCommand(CLI::App& app) {
  CLI::App& command =
      addCommand(app, "store", "Manage the winners saved in LOOPSWAP_STORE", "loopswap store list");
  command.require_subcommand(1);
  addCommand(command, "list", "Show the saved winners", "loopswap store list").callback(list);

  const auto file = std::make_shared<std::string>();
  addCommand(command, "export", "Write all entries to one file", "loopswap store export -o winners")
      .callback([file] {
        const std::vector<store::Entry> entries = entriesOf(configuredStore());
        const protocol::Bytes bytes = store::encodeEntries(entries);
        std::ofstream out(*file, std::ios::binary);
        out.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
        if (!out.flush()) throw std::system_error(errno, std::generic_category(), *file);
        fmt::print("entries exported: {}\n", entries.size());
      })
      ->add_option("file,-o,--output", *file, "The file to write")
      ->check(outputFile())
      ->required();

  const auto sources = std::make_shared<std::vector<std::string>>();
  addCommand(command, "merge", "Add the schedules of exports or other stores",
             "loopswap store merge winners /shared/loopswap")
      .callback([sources] { merge(*sources); })
      ->add_option("source", *sources, "An exported file, or a store's directory")
      ->required();

  addCommand(command, "clear", "Delete all entries", "loopswap store clear").callback([] {
    fmt::print("entries deleted: {}\n", configuredStore().clear());
  });
}

} // namespace loopswap::cli
