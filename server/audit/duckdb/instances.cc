#include "server/audit/duckdb/instances.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/crypto.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit {
namespace {

constexpr size_t kMostIdleInstances = 4;
// A function cannot be dropped, so each audit leaves a few dead ones behind.
constexpr int kMostNames = 500;

}  // namespace

absl::StatusOr<std::unique_ptr<Instance>> Instance::Start(const Resources& resources,
                                                          const std::filesystem::path& spill,
                                                          const std::filesystem::path& database) {
  // The rest of the limit is for the hashes of keys, and for what DuckDB does not count.
  const size_t memory = resources.memory_bytes / 10 * 6;
  const std::pair<const char*, std::string> options[] = {
      {"threads", absl::StrCat(resources.threads)},
      {"memory_limit", absl::StrCat(memory, "B")},
      {"temp_directory", spill},
      {"access_mode", database.empty() ? "READ_WRITE" : "READ_ONLY"},
      {"preserve_insertion_order", resources.exporting ? "false" : "true"},
      {"autoinstall_known_extensions", "false"},
      {"autoload_known_extensions", "false"},
      {"allow_persistent_secrets", "false"},
      // It would keep a second copy of what the page cache has.
      {"enable_external_file_cache", "false"}};
  Owned<duckdb_config, duckdb_destroy_config> config;
  duckdb_create_config(&config.handle);
  for (const auto& [name, value] : options) {
    if (duckdb_set_config(config.handle, name, value.c_str()) != 0) {
      return Error(v1::INTERNAL, absl::StrCat("DuckDB refuses its setting ", name));
    }
  }
  auto instance = std::make_unique<Instance>();
  instance->spill = spill;
  char* error = nullptr;
  if (duckdb_open_ext(database.c_str(), &instance->database.handle, config.handle, &error) != 0) {
    return Error(v1::ENGINE_UNAVAILABLE,
                 absl::StrCat("cannot open DuckDB: ", AsUtf8(Taken(error))));
  }
  return instance;
}

absl::StatusOr<std::unique_ptr<Instance>> InstancePool::Start() const {
  return Instance::Start(resources_, scratch_ / ("spill-" + RandomId()));
}

absl::StatusOr<std::unique_ptr<Instance>> InstancePool::TakeNew() {
  std::unique_lock lock(mutex_);
  auto spare = std::exchange(spare_, {});
  lock.unlock();
  if (!spare.valid()) return Start();
  // The next audit may follow at once.
  StartSpare();
  return spare.get();
}

void InstancePool::StartSpare() {
  const std::scoped_lock lock(mutex_);
  if (!spare_.valid()) spare_ = std::async(std::launch::async, [this] { return Start(); });
}

absl::StatusOr<std::unique_ptr<Instance>> InstancePool::TakeFileless() {
  std::unique_lock lock(mutex_);
  if (fileless_.empty()) {
    lock.unlock();
    return Start();
  }
  std::unique_ptr<Instance> instance = std::move(fileless_.back());
  fileless_.pop_back();
  return instance;
}

void InstancePool::ReturnFileless(std::unique_ptr<Instance> instance) {
  std::error_code unknown;
  if (instance->names > kMostNames || std::filesystem::exists(instance->spill, unknown) ||
      unknown) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (fileless_.size() < kMostIdleInstances) fileless_.push_back(std::move(instance));
}

}  // namespace tollkeeper::audit
