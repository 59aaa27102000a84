#include "server/settings/settings.h"

#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace tollkeeper::settings {
namespace {

using test::FailsWith;

TEST(Settings, LayersMergeKeyByKey) {
  Settings settings;
  ASSERT_OK(settings.AddToml("[t]\na = 'org'\nb = 'org'\nc = 'org'\nd = 'org'", "/org.toml"));
  ASSERT_OK(settings.AddToml("[t]\nb = 'user'\nc = 'user'\nd = 'user'", "/user.toml"));
  setenv("TOLLKEEPER_T_C", "variable", 1);
  setenv("TOLLKEEPER_T_D", "variable", 1);
  settings.UseEnvironment();
  settings.AddFlag("--d", "t.d", "flag");

  const Section section = settings["t"];
  EXPECT_EQ(*section.String("a"), "org");
  EXPECT_EQ(*section.String("b"), "user");
  EXPECT_EQ(*section.String("c"), "variable");
  EXPECT_EQ(*section.String("d"), "flag");
  EXPECT_EQ(*section.String("e", "default"), "default");
  EXPECT_EQ(settings.effective().at("t.b").origin, "/user.toml:2");
}

TEST(Settings, FaultsNameFileLineAndKey) {
  Settings settings;
  EXPECT_THAT(settings.AddToml("a = 1\nb = ", "/s.toml"),
              FailsWith(v1::INVALID_ARGUMENT, "/s.toml:2"));
  ASSERT_OK(settings.AddToml("[t]\nwait = 5\ntypo = 1\n[client]\nserver = 'x'", "/s.toml"));
  EXPECT_THAT(settings["t"].Duration("wait", absl::Seconds(1)),
              FailsWith(v1::INVALID_ARGUMENT, "/s.toml:2: t.wait must be a duration"));
  EXPECT_THAT(settings.CheckAllRead(),
              FailsWith(v1::INVALID_ARGUMENT, "/s.toml:3: t.typo is not a known setting"));
  EXPECT_EQ(*settings["t"].Integer("typo", 0), 1);
  EXPECT_OK(settings.CheckAllRead());
}

TEST(Settings, TextThatTripsTheTomlLibraryIsReadOrRefused) {
  for (const char* text : {"[\nk = 1", "k = +\"\uFE3F\"", "é = 1", "k = 1 \u3042"}) {
    EXPECT_THAT(Settings().AddToml(text, "/s.toml"), FailsWith(v1::INVALID_ARGUMENT, "/s.toml:1"));
  }
  Settings settings;
  ASSERT_OK(settings.AddToml("[t]\nk = \"\"\"a\\\n  é\"\"\"", "/s.toml"));
  EXPECT_EQ(*settings["t"].String("k"), "aé");
}

TEST(Settings, ReadsUnitsAndLocations) {
  Settings settings;
  ASSERT_OK(
      settings.AddToml("\xef\xbb\xbf"
                       "age = '7d'\r\nsize = '1.5GiB'\r\npath = '../data'\r\nurl = 's3://b/p'\r\n",
                       "/etc/gate/s.toml"));
  const Section root = settings.root();
  EXPECT_EQ(*root.Duration("age", absl::Seconds(1)), absl::Hours(168));
  EXPECT_EQ(*root.Bytes("size", 1), 3LL << 29);
  EXPECT_EQ(*root.Location("path"), "/etc/data");
  EXPECT_EQ(*root.Location("url"), "s3://b/p");
}

TEST(Settings, CredentialsComeFromFilesAndAreNeverShown) {
  const test::ScratchFolder folder;
  folder.Write("secret", "hunter2\n");
  Settings settings;
  ASSERT_OK(settings.AddToml("a_file = 'secret'\nb = 'hunter2'", folder.path() / "s.toml"));
  EXPECT_EQ(*settings.root().Secret("a"), "hunter2");
  EXPECT_THAT(settings.root().Secret("b"), FailsWith(v1::INVALID_ARGUMENT, "use b_env or b_file"));
  EXPECT_EQ(Redacted("postgresql://me:p@ss@db/x?sslpassword=y&a=b"),
            "postgresql://me:***@db/x?sslpassword=***&a=b");
}

}  // namespace
}  // namespace tollkeeper::settings
