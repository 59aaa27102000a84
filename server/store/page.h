// Pagination for the list calls.
#pragma once

#include <algorithm>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "server/core/error.h"
#include "server/store/transaction.h"

namespace tollkeeper::store {

// Offers `add` the records of `range` that the request's page covers, and sets the response's
// `next_page_token`. `add` says whether it took the record. A page may be short, or even empty,
// without being the last.
template <typename Record, typename Request, typename Response, typename Add>
absl::Status FillPage(Snapshot& snapshot, const Range<Record>& range, const Request& request,
                      Response& response, Add add) {
  constexpr int kRecordsScanned = 20'000;
  // Clients refuse messages of over 4 MB unless told otherwise.
  constexpr size_t kPageBytes = 2 << 20;

  std::string after;
  if (request.page_size() < 0) return Error(v1::INVALID_ARGUMENT, "the page size is negative");
  if (!absl::WebSafeBase64Unescape(request.page_token(), &after) ||
      !(after.empty() || after.starts_with(range.prefix))) {
    return Error(v1::INVALID_ARGUMENT, "the page token is not from this listing");
  }
  int room = request.page_size() == 0 ? 100 : std::min(request.page_size(), 1000);
  int scanned = 0;
  std::string last;
  snapshot.Scan(
      range,
      [&](const std::string& key, Record& record) {
        if (room == 0 || ++scanned > kRecordsScanned) {
          response.set_next_page_token(absl::WebSafeBase64Escape(last));
          return false;
        }
        last = key;
        if (add(record) && --room % 10 == 0 && response.ByteSizeLong() > kPageBytes) room = 0;
        return true;
      },
      after);
  return absl::OkStatus();
}

}  // namespace tollkeeper::store
