#include "client/cli/interrupt.h"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace tollkeeper::cli {
namespace {

std::atomic<int> caught = 0;
std::atomic<bool> from_terminal = false;
sem_t arrived;

std::stop_source& Source() {
  // Never destroyed, since a thread may still use it while the program exits.
  static auto* const source = new std::stop_source();
  return *source;
}

void OnSignal(int number, siginfo_t* info, void*) {
  from_terminal = number == SIGINT && info->si_code == SI_KERNEL;
  caught = number;
  sem_post(&arrived);
}

}  // namespace

void CatchInterrupts() {
  sem_init(&arrived, 0, 0);
  // Requesting a stop runs callbacks, which a signal handler may not.
  std::thread([] {
    while (sem_wait(&arrived) != 0) continue;
    Source().request_stop();
  }).detach();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    // As under nohup.
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = OnSignal;
    action.sa_flags = SA_SIGINFO | SA_RESETHAND | SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

std::stop_token InterruptToken() { return Source().get_token(); }

int CaughtSignal() { return caught; }

bool CaughtFromTerminal() { return from_terminal; }

void ReraiseInterrupt() {
  if (caught != 0) std::raise(caught);
}

}  // namespace tollkeeper::cli
