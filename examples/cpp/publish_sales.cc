// Publishes a day's sales if they pass their checks. The daemon is the one in TOLLKEEPER_SERVER.
//
// Usage: publish_sales FILE DAY
#include <iostream>

#include "tollkeeper/session.h"

namespace tk = tollkeeper::client;

absl::Status PublishSales(const char* file, const char* day) {
  ABSL_ASSIGN_OR_RETURN(const tk::Client client, tk::Client::FromSettings());
  ABSL_ASSIGN_OR_RETURN(tk::Upload upload, tk::Upload::FromPath(file));

  // From here on, any early return rolls the session back.
  ABSL_ASSIGN_OR_RETURN(tk::Session session,
                        tk::SessionBuilder(client, "sales").In("ds", day).Open());
  ABSL_RETURN_IF_ERROR(session.Write(upload));
  ABSL_ASSIGN_OR_RETURN(const tollkeeper::v1::Report report,
                        session.Audit({tk::MinRows(1), tk::PrimaryKey({"id"}),
                                       tk::Expect(tk::Column("amount") > 0).Named("paid")}));
  for (const auto& result : report.results()) {
    std::cout << result.name() << ": " << result.details() << "\n";
  }
  return report.passed() ? session.Publish() : absl::FailedPreconditionError("the audit failed");
}

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 3 ? PublishSales(argv[1], argv[2]) : tk::Invalid("usage: publish_sales FILE DAY");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
