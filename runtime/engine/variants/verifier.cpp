#include "runtime/engine/variants/verifier.h"

#include "runtime/store/store.h"

namespace loopswap::engine {

void Verifier::enable() {
  dispatch::Dispatcher& dispatcher = context_.dispatcher;
  hook_ = &record_.installHook<dispatch::VerifyHook>(context_.host, dispatcher.channel(),
                                                     dispatcher.hazardSlots());
  reference_ = Reference::NotRequested;
}

void Verifier::linkReference(const protocol::CompiledVariant& compiled) {
  hook_->setReference(variants_.linkReference(compiled));
  reference_ = Reference::Linked;
  offerFirst();
}

void Verifier::enqueue(VariantId id) {
  if (!hook_) return;
  queue_.push_back(id);
  if (queue_.size() == 1) offerFirst();
}

void Verifier::remove(VariantId id) {
  if (std::erase(queue_, id) > 0) offerFirst();
}

void Verifier::offerFirst() {
  if (!queue_.empty() && reference_ == Reference::Linked)
    hook_->verifyNext(*variants_[queue_.front()].variant);
}

void Verifier::reportMismatch(VariantId id) {
  const std::string& schedule = variants_[id].schedule();
  std::string text = record_.place() + ": the schedule '" + schedule +
                     "' gave other results than the original and will not be used";
  try {
    std::string directory = context_.config.dump;
    if (directory.empty()) {
      directory = std::filesystem::temp_directory_path() / "loopswap-mismatch-XXXXXX";
      if (!mkdtemp(directory.data())) throw std::system_error(errno, std::generic_category());
    }
    variants_.dump(0, directory);
    const std::string pin = variants_.dump(id, directory) + ".schedules";
    const std::string lines = "version 1\n[" + std::string(record_.region().kernel) + ":" +
                              std::to_string(record_.region().line) + "] " + schedule + "\n";
    store::replaceFile(pin, {lines.begin(), lines.end()});
    text += "; to reproduce this, set LOOPSWAP_SCHEDULE to @" + pin;
  } catch (const std::system_error& error) {
    text += std::string("; cannot write a reproducer: ") + error.what();
  }
  context_.warn(text, text, record_.id());
}

} // namespace loopswap::engine
