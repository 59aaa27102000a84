// Prometheus metrics. No label holds a caller's text, but for the names of a few overdue tables.
#pragma once

#include <memory>
#include <string>

#include "server/base/observer.h"
#include "server/signals/waiters.h"
#include "server/store/store.h"

namespace tollkeeper::ops {

// Safe to share between threads.
class Metrics : public Observer {
 public:
  static std::unique_ptr<Metrics> Make();

  // Reads the gauges, and returns everything in the text format. It works while the store is down.
  virtual std::string Scrape(store::Store& store, const signals::Waiters& waiters) = 0;
};

}  // namespace tollkeeper::ops
