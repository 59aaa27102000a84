// The read-only status page: the files of web/, and the JSON that its script asks for.
#pragma once

#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "server/access/caller.h"
#include "server/ops/http_server.h"
#include "server/ops/status/board.h"
#include "server/signals/waiters.h"

namespace tollkeeper::ops {

// Safe to share between threads.
class StatusPage {
 public:
  StatusPage(store::Store& store, signals::Waiters& waiters)
      : store_(store), waiters_(waiters), board_(store) {}

  static bool Serves(std::string_view path) { return path == "/" || path.starts_with("/status/"); }

  // Shows only the tables that `caller` may read.
  HttpResponse Answer(const HttpRequest& request, const access::Caller& caller);

 private:
  absl::StatusOr<Overview> ViewAll(const HttpRequest& request, const access::Caller& caller);
  absl::StatusOr<TableView> ViewTable(const HttpRequest& request, const access::Caller& caller);

  // The signals that callers are parked on at this daemon, most awaited first. Each has only its
  // table, context and count.
  std::vector<Wait> Awaited(absl::FunctionRef<bool(std::string_view table)> wanted);

  // Completes the first few of `awaited`, and adds them to `waits`.
  absl::Status ExplainWaits(std::vector<Wait> awaited, const access::Caller& caller,
                            google::protobuf::RepeatedPtrField<Wait>& waits);

  store::Store& store_;
  signals::Waiters& waiters_;
  Board board_;

  std::mutex awaited_mutex_;
  std::vector<Wait> awaited_;
  absl::Time awaited_until_ = absl::InfinitePast();
};

}  // namespace tollkeeper::ops
