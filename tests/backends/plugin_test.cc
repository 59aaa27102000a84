// What needs no running plugin. tests/e2e/test_plugins.py has the rest.
#include "absl/strings/str_cat.h"
#include "server/backends/plugin/location.h"
#include "tests/backends/support.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace tollkeeper::backends::plugin {
namespace {

namespace fs = std::filesystem;
using test::FailsWith;

class PluginLocationTest : public ::testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<Source>> Locate(v1::WriteMode mode = v1::WRITE_MODE_REPLACE) {
    v1::PluginVersion version;
    version.set_mode(mode);
    (*version.mutable_context())["ds"] = "1";
    return SourceOf(location_, version, {{root_.path() / "lake/"}, {"dw"}});
  }

  const test::ScratchFolder root_;
  const fs::path inside_ = root_.Write("lake/a.csv", "id\n");
  v1::PluginLocation location_;
};

TEST_F(PluginLocationTest, FilesMustBeInsideTheFolders) {
  const fs::path neighbour = root_.Write("lake2/a.csv", "id\n");
  fs::create_symlink(neighbour, root_.path() / "lake/link.csv");
  location_.mutable_written()->add_files(inside_.native());
  EXPECT_OK(Locate());
  for (const fs::path& file :
       {neighbour, root_.path() / "lake/link.csv", root_.path() / "lake/../lake2/a.csv",
        root_.path() / "lake", root_.path() / "lake/missing.csv", fs::relative(inside_)}) {
    location_.clear_target();
    location_.mutable_target()->add_files(file.native());
    EXPECT_THAT(Locate(), FailsWith(v1::INVALID_DATA, "`folders`")) << file;
  }
}

TEST_F(PluginLocationTest, AConnectionMustBeListed) {
  v1::PluginRows& rows = *location_.mutable_written();
  EXPECT_THAT(Locate(), FailsWith(v1::INVALID_DATA, "in no file"));
  rows.set_connection("payroll");
  rows.add_table("t");
  EXPECT_THAT(Locate(), FailsWith(v1::INVALID_DATA, "`connections`"));
  rows.set_connection("dw");
  ASSERT_OK_AND_ASSIGN(const auto source, Locate());
  EXPECT_EQ(std::get<WarehouseRows>(*source->Open(v1::SCOPE_TARGET, "")).connection, "dw");
  EXPECT_THAT(source->Open(v1::SCOPE_TARGET, "payroll"),
              FailsWith(v1::INVALID_ARGUMENT, "payroll"));
  rows.set_select("SELECT 1");
  EXPECT_THAT(Locate(), FailsWith(v1::INVALID_DATA, "either"));
}

TEST_F(PluginLocationTest, TheWrittenRowsStandInOnlyWhereTheModeMakesThemTheSame) {
  location_.mutable_written()->add_files(inside_.native());
  for (const auto& [mode, context, target] : {std::tuple{v1::WRITE_MODE_REPLACE, true, true},
                                              {v1::WRITE_MODE_REPLACE_CONTEXT, true, false},
                                              {v1::WRITE_MODE_APPEND, false, false}}) {
    ASSERT_OK_AND_ASSIGN(const auto source, Locate(mode));
    EXPECT_EQ(source->Open(v1::SCOPE_CONTEXT, "").ok(), context);
    EXPECT_EQ(source->Open(v1::SCOPE_TARGET, "").ok(), target);
  }
}

TEST(PluginSettings, PlainTextStaysOnThisMachine) {
  const test::ScratchFolder home;
  // Nothing connects before the first call.
  const auto open = [&](std::string_view address) {
    return OpenRegistry(home.path(),
                        absl::StrCat("backends.p = {kind = 'plugin', address = '", address, "'}"));
  };
  for (const char* address : {"127.0.0.1:7500", "localhost:7500", "[::1]:7500", "unix:/run/p"}) {
    EXPECT_OK(open(address));
  }
  EXPECT_THAT(open("127.0.0.1.invalid:7500"), FailsWith(v1::INVALID_ARGUMENT, "ca_file"));
  EXPECT_THAT(open("http://localhost:7500"), FailsWith(v1::INVALID_ARGUMENT, "HOST:PORT"));
}

}  // namespace
}  // namespace tollkeeper::backends::plugin
