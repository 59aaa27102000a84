// Objects in S3. The only file that includes the AWS SDK.
#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentials.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListMultipartUploadsRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <mutex>
#include <sstream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"
#include "server/core/text.h"
#include "server/http/client.h"
#include "server/objects/driver.h"

namespace tollkeeper::objects {
namespace {

namespace model = Aws::S3::Model;

constexpr char kAllocationTag[] = "tollkeeper";
// Room for an error's XML, which arrives where the object would have.
constexpr int64_t kErrorBytes = 64 << 10;
constexpr int64_t kPartBytes = 16 << 20;
constexpr int64_t kMaxParts = 10'000;

void StartSdk() {
  // It is never shut down, since requests may be in flight until the process ends.
  static std::once_flag once;
  std::call_once(once, [] {
    auto& options = *new Aws::SDKOptions;
    options.httpOptions.installSigPipeHandler = true;
    options.httpOptions.preservePathSeparators = true;
    Aws::InitAPI(options);
  });
}

std::unique_ptr<Aws::S3::S3Client> Connect(const S3Options& options) {
  StartSdk();
  // Otherwise the constructor asks the instance metadata service for a region.
  Aws::S3::S3ClientConfiguration config(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  if (!options.region.empty()) config.region = options.region;
  if (!options.endpoint.empty()) config.endpointOverride = options.endpoint;
  config.useVirtualAddressing = !options.path_style;
  config.caFile = options.ca_file.empty() ? http::SystemCaFile() : options.ca_file;
  config.allowSystemProxy = !http::IsLoopback(options.endpoint);
  config.followRedirects = Aws::Client::FollowRedirectsPolicy::NEVER;
  config.connectTimeoutMs = 5'000;
  // For a transfer that has stalled.
  config.requestTimeoutMs = 30'000;
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(/*maxRetries=*/4);
  // Many servers that speak S3 do not know trailing checksums.
  config.checksumConfig.requestChecksumCalculation =
      Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  if (options.access_key_id.empty()) {
    config.disableIMDS = false;
    config.credentialProviderConfig.imdsConfig.disableImds = false;
    return std::make_unique<Aws::S3::S3Client>(config);
  }
  return std::make_unique<Aws::S3::S3Client>(
      Aws::Auth::AWSCredentials(options.access_key_id, options.secret_access_key), nullptr, config);
}

absl::Status Cannot(std::string_view verb, const Address& object, const Aws::S3::S3Error& error) {
  if (error.GetErrorType() == Aws::S3::S3Errors::NO_SUCH_KEY) return Missing(object);
  const std::string cause = absl::StrCat(error.GetExceptionName(), " ", error.GetMessage());
  absl::Status status =
      Error(v1::BACKEND_UNAVAILABLE,
            absl::StrCat("cannot ", verb, " ", object.ToString(), ": ",
                         AsUtf8(Shortened(absl::StripAsciiWhitespace(cause), 300))));
  const bool refused = error.GetResponseCode() == Aws::Http::HttpResponseCode::FORBIDDEN;
  return refused ? AsRefusal(std::move(status)) : status;
}

std::string PrefixOf(const Address& folder) {
  return folder.path.empty() || folder.path.ends_with('/') ? folder.path : folder.path + "/";
}

absl::Time TimeOf(const Aws::Utils::DateTime& time) { return absl::FromUnixMillis(time.Millis()); }

class S3 : public Driver {
 public:
  explicit S3(S3Options options) : options_(std::move(options)) {}

  absl::Status Probe(const Address& folder) override {
    const auto outcome = client().ListObjectsV2(model::ListObjectsV2Request()
                                                    .WithBucket(folder.bucket)
                                                    .WithPrefix(folder.path)
                                                    .WithMaxKeys(1));
    return outcome.IsSuccess() ? absl::OkStatus() : Cannot("list", folder, outcome.GetError());
  }

  absl::StatusOr<Entry> Stat(const Address& object) override {
    const auto outcome = client().HeadObject(
        model::HeadObjectRequest().WithBucket(object.bucket).WithKey(object.path));
    if (outcome.IsSuccess()) {
      return Entry{.size = outcome.GetResult().GetContentLength(),
                   .modified = TimeOf(outcome.GetResult().GetLastModified())};
    }
    if (outcome.GetError().GetResponseCode() != Aws::Http::HttpResponseCode::NOT_FOUND) {
      return Cannot("look at", object, outcome.GetError());
    }
    // The reply has no body, so it does not say whether the key or the bucket is missing.
    ABSL_RETURN_IF_ERROR(Probe(object));
    return Missing(object);
  }

  absl::Status List(const Address& folder, absl::FunctionRef<void(const Entry&)> visit) override {
    const std::string prefix = PrefixOf(folder);
    model::ListObjectsV2Request request;
    request.WithBucket(folder.bucket).WithPrefix(prefix);
    while (true) {
      const auto outcome = client().ListObjectsV2(request);
      if (!outcome.IsSuccess()) return Cannot("list", folder, outcome.GetError());
      for (const model::Object& object : outcome.GetResult().GetContents()) {
        if (!object.GetKey().starts_with(prefix) || object.GetKey().ends_with('/')) continue;
        visit({.path = object.GetKey().substr(prefix.size()),
               .size = object.GetSize(),
               .modified = TimeOf(object.GetLastModified())});
      }
      if (!outcome.GetResult().GetIsTruncated()) return absl::OkStatus();
      request.SetContinuationToken(outcome.GetResult().GetNextContinuationToken());
    }
  }

  absl::StatusOr<std::string> Read(const Address& object, int64_t max_bytes) override {
    ABSL_ASSIGN_OR_RETURN(const model::GetObjectResult result,
                          Get(object, max_bytes, TooLong(object, max_bytes),
                              [] { return Aws::New<std::stringstream>(kAllocationTag); }));
    std::ostringstream bytes;
    bytes << result.GetBody().rdbuf();
    return std::move(bytes).str();
  }

  absl::Status Download(const Address& object, int64_t size,
                        const std::filesystem::path& file) override {
    ABSL_ASSIGN_OR_RETURN(const model::GetObjectResult result,
                          Get(object, size, WrongSize(object, size), [&] {
                            return Aws::New<std::fstream>(
                                kAllocationTag, file,
                                std::ios::in | std::ios::out | std::ios::binary | std::ios::trunc);
                          }));
    if (!result.GetBody().flush()) {
      return ErrnoError(errno, absl::StrCat("cannot keep a copy of ", object.ToString()));
    }
    if (result.GetBody().tellp() != size) return WrongSize(object, size);
    return absl::OkStatus();
  }

  absl::Status Write(const Address& object, std::string_view bytes) override {
    model::PutObjectRequest request;
    request.WithBucket(object.bucket).WithKey(object.path);
    request.SetBody(std::make_shared<std::stringstream>(std::string(bytes)));
    const auto outcome = client().PutObject(request);
    return outcome.IsSuccess() ? absl::OkStatus() : Cannot("write", object, outcome.GetError());
  }

  absl::Status Upload(const std::filesystem::path& file, const Address& object) override {
    std::error_code error;
    const auto size = static_cast<int64_t>(std::filesystem::file_size(file, error));
    if (error) return ErrnoError(error.value(), absl::StrCat("cannot read ", file.string()));
    if (size <= kPartBytes) {
      ABSL_ASSIGN_OR_RETURN(const std::string bytes, ReadSlice(file, 0, size));
      return Write(object, bytes);
    }
    const auto started = client().CreateMultipartUpload(
        model::CreateMultipartUploadRequest().WithBucket(object.bucket).WithKey(object.path));
    if (!started.IsSuccess()) return Cannot("write", object, started.GetError());
    const absl::Status status = SendParts(file, size, object, started.GetResult().GetUploadId());
    if (!status.ok()) Abort(object, started.GetResult().GetUploadId()).IgnoreError();
    return status;
  }

  absl::Status AbortUploads(const Address& folder, absl::Time before) override {
    // With a prefix, MinIO lists only the uploads of that very key.
    model::ListMultipartUploadsRequest request;
    request.WithBucket(folder.bucket);
    while (true) {
      const auto outcome = client().ListMultipartUploads(request);
      if (!outcome.IsSuccess()) return Cannot("list the uploads in", folder, outcome.GetError());
      const model::ListMultipartUploadsResult& page = outcome.GetResult();
      for (const model::MultipartUpload& upload : page.GetUploads()) {
        if (!upload.GetKey().starts_with(PrefixOf(folder)) || !upload.InitiatedHasBeenSet() ||
            TimeOf(upload.GetInitiated()) >= before) {
          continue;
        }
        ABSL_RETURN_IF_ERROR(Abort({folder.bucket, upload.GetKey()}, upload.GetUploadId()));
      }
      if (!page.GetIsTruncated()) return absl::OkStatus();
      request.WithKeyMarker(page.GetNextKeyMarker())
          .WithUploadIdMarker(page.GetNextUploadIdMarker());
    }
  }

  absl::Status Remove(const Address& object) override {
    const auto outcome = client().DeleteObject(
        model::DeleteObjectRequest().WithBucket(object.bucket).WithKey(object.path));
    return outcome.IsSuccess() ? absl::OkStatus() : Cannot("remove", object, outcome.GetError());
  }

 private:
  Aws::S3::S3Client& client() {
    std::call_once(connected_, [this] { client_ = Connect(options_); });
    return *client_;
  }

  static absl::StatusOr<std::string> ReadSlice(const std::filesystem::path& file, int64_t offset,
                                               int64_t size) {
    std::string bytes(size, '\0');
    std::ifstream in(file, std::ios::binary);
    if (in.seekg(offset).read(bytes.data(), size)) return bytes;
    return ErrnoError(errno, absl::StrCat("cannot read ", file.string()));
  }

  absl::Status SendParts(const std::filesystem::path& file, int64_t size, const Address& object,
                         const std::string& id) {
    const int64_t step = std::max(kPartBytes, size / kMaxParts + 1);
    model::CompletedMultipartUpload parts;
    for (int number = 1; (number - 1) * step < size; ++number) {
      const int64_t offset = (number - 1) * step;
      if (number > 1) {
        ABSL_RETURN_IF_ERROR(Failpoint("s3.between_parts"));
      }
      ABSL_ASSIGN_OR_RETURN(std::string bytes,
                            ReadSlice(file, offset, std::min(step, size - offset)));
      model::UploadPartRequest request;
      request.WithBucket(object.bucket).WithKey(object.path).WithUploadId(id);
      request.SetPartNumber(number);
      request.SetBody(std::make_shared<std::stringstream>(std::move(bytes)));
      const auto sent = client().UploadPart(request);
      if (!sent.IsSuccess()) return Cannot("write", object, sent.GetError());
      parts.AddParts(
          model::CompletedPart().WithPartNumber(number).WithETag(sent.GetResult().GetETag()));
    }
    ABSL_RETURN_IF_ERROR(Failpoint("s3.before_complete"));
    const auto outcome = client().CompleteMultipartUpload(model::CompleteMultipartUploadRequest()
                                                              .WithBucket(object.bucket)
                                                              .WithKey(object.path)
                                                              .WithUploadId(id)
                                                              .WithMultipartUpload(parts));
    return outcome.IsSuccess() ? absl::OkStatus() : Cannot("write", object, outcome.GetError());
  }

  absl::Status Abort(const Address& object, const std::string& id) {
    const auto outcome = client().AbortMultipartUpload(model::AbortMultipartUploadRequest()
                                                           .WithBucket(object.bucket)
                                                           .WithKey(object.path)
                                                           .WithUploadId(id));
    if (outcome.IsSuccess() ||
        outcome.GetError().GetErrorType() == Aws::S3::S3Errors::NO_SUCH_UPLOAD) {
      return absl::OkStatus();
    }
    return Cannot("abort an upload to", object, outcome.GetError());
  }

  // Gives up with `too_long` soon after `max_bytes`. Each try writes to a new `stream`.
  absl::StatusOr<model::GetObjectResult> Get(const Address& object, int64_t max_bytes,
                                             const absl::Status& too_long,
                                             const Aws::IOStreamFactory& stream) {
    Aws::S3::S3Client& s3 = client();
    int64_t received = 0;
    model::GetObjectRequest request;
    request.WithBucket(object.bucket).WithKey(object.path);
    request.SetResponseStreamFactory([&] {
      received = 0;
      return stream();
    });
    request.SetDataReceivedEventHandler([&](auto*, auto*, int64_t count) { received += count; });
    request.SetContinueRequestHandler([&](auto*) { return received - kErrorBytes <= max_bytes; });
    model::GetObjectOutcome outcome = s3.GetObject(request);
    if (received - (outcome.IsSuccess() ? 0 : kErrorBytes) > max_bytes) return too_long;
    if (!outcome.IsSuccess()) return Cannot("read", object, outcome.GetError());
    return outcome.GetResultWithOwnership();
  }

  const S3Options options_;
  std::once_flag connected_;
  std::unique_ptr<Aws::S3::S3Client> client_;
};

}  // namespace

std::unique_ptr<Driver> MakeS3(S3Options options) {
  return std::make_unique<S3>(std::move(options));
}

}  // namespace tollkeeper::objects
