#include "engine/check/campaign/campaign.h"

namespace kwitness::inline campaign {
namespace {

// `timeout` sends its signal twice: to the command, and to its process group.
constexpr std::chrono::milliseconds kEcho(500);
// Slurm and Kubernetes kill 30 s after they ask.
constexpr std::chrono::seconds kPatience(20);

}  // namespace

Interrupts::Interrupts() {
  sigemptyset(&caught_);
  sigaddset(&caught_, SIGINT);
  sigaddset(&caught_, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &caught_, &before_);
}

Interrupts::~Interrupts() {
  Poll();
  // One that comes after an interrupt must not cut the summary short.
  if (!first_) pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

Interrupts::Request Interrupts::Poll() {
  const auto now = std::chrono::steady_clock::now();
  for (const timespec no_wait{}; sigtimedwait(&caught_, nullptr, &no_wait) > 0;) {
    if (!first_) first_ = now;
    abandoned_ |= now - *first_ > kEcho;
  }
  if (!first_) return Request::kNone;
  return abandoned_ || now - *first_ > kPatience ? Request::kAbandon : Request::kWindUp;
}

}  // namespace kwitness::inline campaign
