// Ctrl-C, SIGTERM and SIGHUP, for the commands that have a session to roll back first.
#pragma once

#include <stop_token>

namespace tollkeeper::cli {

// From now on, the first such signal requests a stop. A second one ends the program at once.
void CatchInterrupts();

std::stop_token InterruptToken();

// The signal that was caught, or 0.
int CaughtSignal();

// Whether the terminal sent that signal, in which case child processes have had it too.
bool CaughtFromTerminal();

// Dies of the signal that was caught, if any, so that a calling script stops as well.
void ReraiseInterrupt();

}  // namespace tollkeeper::cli
