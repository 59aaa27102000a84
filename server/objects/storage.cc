#include "server/objects/storage.h"

#include <algorithm>
#include <mutex>
#include <system_error>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/base/thread_pool.h"
#include "server/core/error.h"
#include "server/http/url.h"

namespace tollkeeper::objects {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kDefaultCacheBytes = int64_t{10} << 30;
constexpr size_t kDownloadsAtOnce = 8;

// With symbolic links followed, as far as the path exists.
absl::StatusOr<Address> Resolved(const Address& address) {
  if (!address.is_local()) return address;
  std::error_code error;
  fs::path path = fs::canonical(address.path, error);
  if (error) path = fs::weakly_canonical(address.path, error);
  if (error) return ErrnoError(error.value(), absl::StrCat("cannot find ", address.ToString()));
  return Address{.path = std::move(path)};
}

}  // namespace

absl::StatusOr<S3Options> ReadS3Options(const settings::Section& section) {
  S3Options s3;
  ABSL_ASSIGN_OR_RETURN(s3.endpoint, section.String("s3_endpoint", ""));
  if (!s3.endpoint.empty() && !http::Origin(s3.endpoint).ok()) {
    return section.Invalid("s3_endpoint", "must be an http or https URL");
  }
  ABSL_ASSIGN_OR_RETURN(s3.region, section.String("s3_region", ""));
  ABSL_ASSIGN_OR_RETURN(s3.path_style, section.Bool("s3_path_style", !s3.endpoint.empty()));
  ABSL_ASSIGN_OR_RETURN(s3.ca_file, section.Location("s3_ca_file", ""));
  ABSL_ASSIGN_OR_RETURN(s3.access_key_id, section.Secret("s3_access_key_id"));
  ABSL_ASSIGN_OR_RETURN(s3.secret_access_key, section.Secret("s3_secret_access_key"));
  if (s3.access_key_id.empty() != s3.secret_access_key.empty()) {
    return section.Invalid("s3_access_key_id", "and s3_secret_access_key go together");
  }
  return s3;
}

absl::StatusOr<CacheOptions> ReadCacheOptions(const settings::Section& section,
                                              const fs::path& default_folder) {
  ABSL_ASSIGN_OR_RETURN(const std::string folder,
                        section.Location("cache_folder", default_folder.native()));
  if (!folder.starts_with('/')) return section.Invalid("cache_folder", "must be a local folder");
  ABSL_ASSIGN_OR_RETURN(const int64_t bytes, section.Bytes("cache_size", kDefaultCacheBytes));
  return CacheOptions{folder, bytes};
}

absl::StatusOr<std::unique_ptr<Storage>> Storage::Open(const settings::Section& section,
                                                       std::vector<Address> allowed,
                                                       const fs::path& default_cache) {
  ABSL_ASSIGN_OR_RETURN(S3Options s3, ReadS3Options(section));
  ABSL_ASSIGN_OR_RETURN(const CacheOptions cache, ReadCacheOptions(section, default_cache));
  return std::unique_ptr<Storage>(
      new Storage(std::move(allowed), std::move(s3), cache.folder, cache.bytes));
}

Storage::Storage(std::vector<Address> allowed, S3Options s3, fs::path cache, int64_t cache_bytes)
    : allowed_(std::move(allowed)),
      s3_(MakeS3(std::move(s3))),
      cache_(std::move(cache), cache_bytes) {}

absl::StatusOr<Address> Storage::Admit(std::string_view url) const {
  ABSL_ASSIGN_OR_RETURN(const Address named, Address::Parse(url));
  ABSL_ASSIGN_OR_RETURN(Address address, Resolved(named));
  for (const Address& folder : allowed_) {
    if (folder.Contains(address)) return address;
    const absl::StatusOr<Address> resolved = Resolved(folder);
    if (resolved.ok() && resolved->Contains(address)) return address;
  }
  return Error(
      v1::UNSUPPORTED,
      absl::StrCat(named.ToString(), " is outside the locations that the settings allow"),
      "if it belongs to the table, add its folder to `locations` in the backend's settings");
}

absl::Status Storage::Probe() {
  for (const Address& folder : allowed_) ABSL_RETURN_IF_ERROR(DriverOf(folder).Probe(folder));
  return absl::OkStatus();
}

absl::StatusOr<std::string> Storage::Read(std::string_view url, int64_t max_bytes) {
  ABSL_ASSIGN_OR_RETURN(const Address address, Admit(url));
  return DriverOf(address).Read(address, max_bytes);
}

absl::StatusOr<std::string> Storage::Read(const LocalFile& file, int64_t max_bytes) {
  return disk_->Read({.path = file.path}, max_bytes);
}

absl::Status Storage::Write(std::string_view url, std::string_view bytes) {
  ABSL_ASSIGN_OR_RETURN(const Address address, Admit(url));
  return DriverOf(address).Write(address, bytes);
}

absl::Status Storage::Remove(std::string_view url) {
  ABSL_ASSIGN_OR_RETURN(const Address address, Admit(url));
  return DriverOf(address).Remove(address);
}

absl::StatusOr<std::vector<LocalFile>> Storage::Fetch(std::span<const Object> objects) {
  std::vector<LocalFile> files(objects.size());
  std::vector<std::pair<size_t, Address>> to_copy;
  for (size_t i = 0; i < objects.size(); ++i) {
    ABSL_ASSIGN_OR_RETURN(Address address, Admit(objects[i].url));
    if (objects[i].size < 0) return WrongSize(address, objects[i].size);
    if (address.is_local() && address.path.find_first_of("*?[\\") == std::string::npos) {
      ABSL_RETURN_IF_ERROR(CheckFile(address, objects[i].size));
      files[i].path = std::move(address.path);
    } else {
      to_copy.emplace_back(i, std::move(address));
    }
  }

  std::mutex mutex;
  absl::Status failure;
  const auto copy = [&](size_t i, const Address& address) {
    if (const std::scoped_lock lock(mutex); !failure.ok()) return;
    const Object& object = objects[i];
    const std::string key = absl::StrCat(object.size, " ", object.edition, " ", object.url);
    absl::StatusOr<LocalFile> file = cache_.Get(key, object.size, [&](const fs::path& path) {
      return DriverOf(address).Download(address, object.size, path);
    });
    const std::scoped_lock lock(mutex);
    failure.Update(file.status());
    if (file.ok()) files[i] = *std::move(file);
  };
  {
    ThreadPool pool(kDownloadsAtOnce);
    for (const auto& [i, address] : to_copy) pool.Run([&] { copy(i, address); });
  }
  if (!failure.ok()) return failure;
  return files;
}

}  // namespace tollkeeper::objects
