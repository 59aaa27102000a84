#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/audit/formats.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit {

absl::StatusOr<std::string> PathList(DuckDb& database, const Paths& files,
                                     const Workspace& workspace) {
  std::vector<std::string> names;
  for (std::filesystem::path path : files) {
    if (path.native().find_first_of("*?[\\") != std::string::npos) {
      const std::filesystem::path link = workspace.scratch / database.NewName();
      std::error_code error;
      std::filesystem::create_symlink(std::filesystem::absolute(path), link, error);
      if (error) return ErrnoError(error.value(), absl::StrCat("cannot create ", link.native()));
      path = link;
    }
    names.push_back(database.dialect().Text(path.native()));
  }
  return absl::StrCat("[", absl::StrJoin(names, ", "), "]");
}

}  // namespace tollkeeper::audit
