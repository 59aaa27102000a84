// The S3 driver, with what S3 offers beyond Driver: ETags, multipart uploads and conditions.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/objects/driver.h"

namespace Aws::S3 {
class S3Client;
}

namespace tollkeeper::objects {

// An object as one write left it.
struct Edition {
  Address object;
  int64_t size = 0;
  std::string etag;
  absl::Time modified;
  // What Begin() was given. Only Head() reads it.
  std::string mark;
};

// An object in the making. Nobody sees it before it is completed, which can happen only once.
struct Multipart {
  Address object;
  std::string id;
  // Their ETags, in order.
  std::vector<std::string> parts;
  // Only Unfinished() reads it, and not every server tells.
  std::optional<absl::Time> began;
};

// What a write may replace: the edition with this ETag, or with an empty one nothing.
struct Condition {
  std::string etag;
};

// A failed condition is CONFLICT. Some servers ignore conditions: see s3_abilities.h.
class S3Driver final : public Driver {
 public:
  explicit S3Driver(S3Options options);
  ~S3Driver() override;

  absl::Status Probe(const Address& folder) override;
  absl::StatusOr<Entry> Stat(const Address& object) override;
  absl::Status List(const Address& folder, absl::FunctionRef<void(const Entry&)> visit) override;
  absl::StatusOr<std::string> Read(const Address& object, int64_t max_bytes) override;
  absl::Status Download(const Address& object, int64_t size,
                        const std::filesystem::path& file) override;
  absl::Status Write(const Address& object, std::string_view bytes) override;
  absl::Status Upload(const std::filesystem::path& file, const Address& object) override;
  absl::Status AbortUploads(const Address& folder, absl::Time before) override;
  absl::Status Remove(const Address& object) override;

  // Nothing, if there is no such object.
  absl::StatusOr<std::optional<Edition>> Head(const Address& object);

  // What has a key that starts with `prefix`. A folder comes as one key that ends in a slash.
  absl::StatusOr<std::vector<Edition>> Matching(const Address& prefix);

  // As Download(), and CONFLICT if another edition has replaced it.
  absl::Status Fetch(const Edition& edition, const std::filesystem::path& file);

  // As Upload(), and returns the ETag.
  absl::StatusOr<std::string> Put(const std::filesystem::path& file, const Address& object);

  absl::StatusOr<Multipart> Begin(const Address& object, std::string_view mark = {});

  // Each gives a new upload all of its parts. The server does the copying, and answers CONFLICT if
  // another edition has replaced `source`.
  absl::Status SendBytes(std::string_view bytes, Multipart& upload);
  absl::Status SendFile(const std::filesystem::path& file, Multipart& upload);
  absl::Status SendCopy(const Edition& source, Multipart& upload);

  // Makes the object, and returns its ETag. CONFLICT or a refusal: the server said no, which it
  // also does once the upload has ended, even by an earlier try of this very call.
  absl::StatusOr<std::string> Complete(const Multipart& upload,
                                       const std::optional<Condition>& condition = {});

  // Succeeds if the upload has ended, in either way.
  absl::Status Abort(const Multipart& upload);

  // The uploads below `folder`, without their parts.
  absl::StatusOr<std::vector<Multipart>> Unfinished(const Address& folder);

 private:
  Aws::S3::S3Client& client();

  const S3Options options_;
  std::once_flag connected_;
  std::unique_ptr<Aws::S3::S3Client> client_;
};

}  // namespace tollkeeper::objects
