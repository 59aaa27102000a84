// The only file that includes the AWS SDK.
#include "server/objects/s3.h"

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
#include <aws/s3/model/UploadPartCopyRequest.h>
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
#include "server/base/thread_pool.h"
#include "server/core/error.h"
#include "server/core/text.h"
#include "server/http/client.h"
#include "server/objects/file_slice.h"

namespace tollkeeper::objects {
namespace {

namespace fs = std::filesystem;
namespace model = Aws::S3::Model;
using Code = Aws::Http::HttpResponseCode;

constexpr char kAllocationTag[] = "tollkeeper";
// Room for an error's XML, which arrives where the object would have.
constexpr int64_t kErrorBytes = 64 << 10;
constexpr int64_t kPartBytes = 16 << 20;
constexpr int64_t kCopiedPartBytes = 128 << 20;
constexpr int64_t kMaxParts = 10'000;
constexpr size_t kPartsAtOnce = 4;
constexpr char kMarkKey[] = "tollkeeper-mark";

void StartSdk() {
  // It is never shut down, since requests may be in flight until the process ends.
  static std::once_flag once;
  std::call_once(once, [] {
    static Aws::SDKOptions options;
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
  config.requestTimeoutMs = absl::ToInt64Milliseconds(options.stall_limit);
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(options.retries);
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
  const Code code = error.GetResponseCode();
  absl::Status status =
      Error(code == Code::PRECONDITION_FAILED ? v1::CONFLICT : v1::BACKEND_UNAVAILABLE,
            absl::StrCat("cannot ", verb, " ", object.ToString(), ": ",
                         AsUtf8(Shortened(absl::StripAsciiWhitespace(cause), 300))));
  return code == Code::FORBIDDEN ? AsRefusal(std::move(status)) : status;
}

std::string PrefixOf(const Address& folder) {
  return folder.path.empty() || folder.path.ends_with('/') ? folder.path : folder.path + "/";
}

absl::Time TimeOf(const Aws::Utils::DateTime& time) { return absl::FromUnixMillis(time.Millis()); }

// Servers are not consistent in quoting, even between a listing and a header.
std::string Bare(std::string_view etag) {
  return std::string(absl::StripSuffix(absl::StripPrefix(etag, "\""), "\""));
}

std::string InQuotes(std::string_view etag) { return absl::StrCat("\"", etag, "\""); }

template <typename Request>
Request About(const Address& object) {
  Request request;
  request.WithBucket(object.bucket).WithKey(object.path);
  return request;
}

absl::Status ListKeys(Aws::S3::S3Client& s3, const Address& prefix, bool deep,
                      absl::FunctionRef<void(Edition)> visit) {
  model::ListObjectsV2Request request;
  request.WithBucket(prefix.bucket).WithPrefix(prefix.path);
  if (!deep) request.SetDelimiter("/");
  while (true) {
    const auto outcome = s3.ListObjectsV2(request);
    if (!outcome.IsSuccess()) return Cannot("list", prefix, outcome.GetError());
    const model::ListObjectsV2Result& page = outcome.GetResult();
    for (const model::Object& object : page.GetContents()) {
      if (!object.GetKey().starts_with(prefix.path)) continue;
      visit({.object = {prefix.bucket, object.GetKey()},
             .size = object.GetSize(),
             .etag = Bare(object.GetETag()),
             .modified = TimeOf(object.GetLastModified())});
    }
    for (const model::CommonPrefix& folder : page.GetCommonPrefixes()) {
      if (!folder.GetPrefix().starts_with(prefix.path)) continue;
      visit({.object = {prefix.bucket, folder.GetPrefix()}});
    }
    if (!page.GetIsTruncated()) return absl::OkStatus();
    request.SetContinuationToken(page.GetNextContinuationToken());
  }
}

// Gives up with `too_long` soon after `max_bytes`. Each try writes to a new `stream`.
absl::StatusOr<model::GetObjectResult> GetObject(Aws::S3::S3Client& s3, const Address& object,
                                                 int64_t max_bytes, const absl::Status& too_long,
                                                 const Aws::IOStreamFactory& stream) {
  int64_t received = 0;
  auto request = About<model::GetObjectRequest>(object);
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

// Returns the ETag of what it copied.
absl::StatusOr<std::string> GetFile(Aws::S3::S3Client& s3, const Address& object, int64_t size,
                                    const absl::Status& wrong_size, const fs::path& file) {
  constexpr auto kMode = std::ios::in | std::ios::out | std::ios::binary | std::ios::trunc;
  ABSL_ASSIGN_OR_RETURN(const model::GetObjectResult result,
                        GetObject(s3, object, size, wrong_size, [&] {
                          return Aws::New<std::fstream>(kAllocationTag, file, kMode);
                        }));
  if (!result.GetBody().flush()) {
    return ErrnoError(errno, absl::StrCat("cannot keep a copy of ", object.ToString()));
  }
  if (result.GetBody().tellp() != size) return wrong_size;
  return Bare(result.GetETag());
}

absl::StatusOr<std::string> PutObject(Aws::S3::S3Client& s3, const Address& object,
                                      const std::shared_ptr<std::iostream>& body) {
  auto request = About<model::PutObjectRequest>(object);
  request.SetBody(body);
  request.SetContentType("application/octet-stream");
  const auto outcome = s3.PutObject(request);
  if (!outcome.IsSuccess()) return Cannot("write", object, outcome.GetError());
  return Bare(outcome.GetResult().GetETag());
}

absl::StatusOr<std::string> PutPart(Aws::S3::S3Client& s3, const Multipart& upload, int number,
                                    const std::shared_ptr<std::iostream>& body) {
  auto request = About<model::UploadPartRequest>(upload.object);
  request.WithUploadId(upload.id).WithPartNumber(number).SetBody(body);
  const auto outcome = s3.UploadPart(request);
  if (!outcome.IsSuccess()) return Cannot("write", upload.object, outcome.GetError());
  return Bare(outcome.GetResult().GetETag());
}

// Sends one part, and returns its ETag.
using SendPart =
    absl::FunctionRef<absl::StatusOr<std::string>(int number, int64_t offset, int64_t size)>;

absl::Status SendParts(int64_t size, int64_t part_bytes, Multipart& upload, SendPart send) {
  const int64_t step = std::max(part_bytes, size / kMaxParts + 1);
  upload.parts.resize(std::max<int64_t>(1, (size + step - 1) / step));
  std::mutex mutex;
  absl::Status failure;
  const auto send_part = [&](int index) {
    if (const std::scoped_lock lock(mutex); !failure.ok()) return;
    const int64_t offset = index * step;
    absl::StatusOr<std::string> etag = send(index + 1, offset, std::min(step, size - offset));
    const std::scoped_lock lock(mutex);
    failure.Update(etag.status());
    if (etag.ok()) upload.parts[index] = *std::move(etag);
  };
  // The first goes alone, so that a refusal costs one part.
  send_part(0);
  if (failure.ok() && upload.parts.size() > 1) {
    ABSL_RETURN_IF_ERROR(Failpoint("s3.between_parts"));
    ThreadPool pool(kPartsAtOnce);
    for (int i = 1; i < std::ssize(upload.parts); ++i) pool.Run([&, i] { send_part(i); });
  }
  return failure;
}

absl::StatusOr<int64_t> LengthOf(const fs::path& file) {
  std::error_code error;
  const auto size = static_cast<int64_t>(fs::file_size(file, error));
  if (error) return ErrnoError(error.value(), absl::StrCat("cannot read ", file.string()));
  return size;
}

}  // namespace

S3Driver::S3Driver(S3Options options) : options_(std::move(options)) {}

S3Driver::~S3Driver() = default;

Aws::S3::S3Client& S3Driver::client() {
  std::call_once(connected_, [this] { client_ = Connect(options_); });
  return *client_;
}

absl::Status S3Driver::Probe(const Address& folder) {
  Aws::S3::S3Client& s3 = client();
  const auto outcome = s3.ListObjectsV2(model::ListObjectsV2Request()
                                            .WithBucket(folder.bucket)
                                            .WithPrefix(folder.path)
                                            .WithMaxKeys(1));
  return outcome.IsSuccess() ? absl::OkStatus() : Cannot("list", folder, outcome.GetError());
}

absl::StatusOr<std::optional<Edition>> S3Driver::Head(const Address& object) {
  const auto outcome = client().HeadObject(About<model::HeadObjectRequest>(object));
  if (!outcome.IsSuccess()) {
    if (outcome.GetError().GetResponseCode() != Code::NOT_FOUND) {
      return Cannot("look at", object, outcome.GetError());
    }
    // The reply has no body, so it does not say whether the key or the bucket is missing.
    ABSL_RETURN_IF_ERROR(Probe(object));
    return std::nullopt;
  }
  const model::HeadObjectResult& head = outcome.GetResult();
  const auto mark = head.GetMetadata().find(kMarkKey);
  return Edition{.object = object,
                 .size = head.GetContentLength(),
                 .etag = Bare(head.GetETag()),
                 .modified = TimeOf(head.GetLastModified()),
                 .mark = mark == head.GetMetadata().end() ? "" : mark->second};
}

absl::StatusOr<Entry> S3Driver::Stat(const Address& object) {
  ABSL_ASSIGN_OR_RETURN(const std::optional<Edition> found, Head(object));
  if (!found) return Missing(object);
  return Entry{.size = found->size, .modified = found->modified};
}

absl::Status S3Driver::List(const Address& folder, absl::FunctionRef<void(const Entry&)> visit) {
  const std::string prefix = PrefixOf(folder);
  return ListKeys(client(), {folder.bucket, prefix}, /*deep=*/true, [&](const Edition& found) {
    if (found.object.path.ends_with('/')) return;
    visit({found.object.path.substr(prefix.size()), found.size, found.modified});
  });
}

absl::StatusOr<std::vector<Edition>> S3Driver::Matching(const Address& prefix) {
  std::vector<Edition> all;
  ABSL_RETURN_IF_ERROR(ListKeys(client(), prefix, /*deep=*/false,
                                [&](Edition found) { all.push_back(std::move(found)); }));
  return all;
}

absl::StatusOr<std::string> S3Driver::Read(const Address& object, int64_t max_bytes) {
  ABSL_ASSIGN_OR_RETURN(const model::GetObjectResult result,
                        GetObject(client(), object, max_bytes, TooLong(object, max_bytes),
                                  [] { return Aws::New<std::stringstream>(kAllocationTag); }));
  std::ostringstream bytes;
  bytes << result.GetBody().rdbuf();
  return std::move(bytes).str();
}

absl::Status S3Driver::Download(const Address& object, int64_t size, const fs::path& file) {
  return GetFile(client(), object, size, WrongSize(object, size), file).status();
}

absl::Status S3Driver::Fetch(const Edition& edition, const fs::path& file) {
  const absl::Status replaced = Error(
      v1::CONFLICT, absl::StrCat(edition.object.ToString(), " was replaced as it was being read"));
  ABSL_ASSIGN_OR_RETURN(const std::string etag,
                        GetFile(client(), edition.object, edition.size, replaced, file));
  return etag == edition.etag ? absl::OkStatus() : replaced;
}

absl::Status S3Driver::Write(const Address& object, std::string_view bytes) {
  const auto body = std::make_shared<std::stringstream>(std::string(bytes));
  return PutObject(client(), object, body).status();
}

absl::Status S3Driver::Upload(const fs::path& file, const Address& object) {
  return Put(file, object).status();
}

absl::StatusOr<std::string> S3Driver::Put(const fs::path& file, const Address& object) {
  ABSL_ASSIGN_OR_RETURN(const int64_t size, LengthOf(file));
  if (size <= kPartBytes) {
    ABSL_ASSIGN_OR_RETURN(const auto body, OpenSlice(file, 0, size));
    return PutObject(client(), object, body);
  }
  ABSL_ASSIGN_OR_RETURN(Multipart upload, Begin(object));
  absl::Status sent = SendFile(file, upload);
  if (sent.ok()) sent = Failpoint("s3.before_complete");
  absl::StatusOr<std::string> etag = sent.ok() ? Complete(upload) : sent;
  if (etag.ok()) return etag;
  Abort(upload).IgnoreError();
  // An upload that has ended is no reason to think that another would be refused.
  return sent.ok() ? Error(v1::BACKEND_UNAVAILABLE, etag.status().message()) : sent;
}

absl::StatusOr<Multipart> S3Driver::Begin(const Address& object, std::string_view mark) {
  auto request = About<model::CreateMultipartUploadRequest>(object);
  request.SetContentType("application/octet-stream");
  if (!mark.empty()) request.AddMetadata(kMarkKey, std::string(mark));
  const auto outcome = client().CreateMultipartUpload(request);
  if (!outcome.IsSuccess()) return Cannot("write", object, outcome.GetError());
  return Multipart{.object = object, .id = outcome.GetResult().GetUploadId()};
}

absl::Status S3Driver::SendBytes(std::string_view bytes, Multipart& upload) {
  const auto body = std::make_shared<std::stringstream>(std::string(bytes));
  ABSL_ASSIGN_OR_RETURN(std::string etag, PutPart(client(), upload, 1, body));
  upload.parts = {std::move(etag)};
  return absl::OkStatus();
}

absl::Status S3Driver::SendFile(const fs::path& file, Multipart& upload) {
  ABSL_ASSIGN_OR_RETURN(const int64_t length, LengthOf(file));
  const auto send = [&](int number, int64_t offset, int64_t size) -> absl::StatusOr<std::string> {
    ABSL_ASSIGN_OR_RETURN(const auto body, OpenSlice(file, offset, size));
    return PutPart(client(), upload, number, body);
  };
  return SendParts(length, kPartBytes, upload, send);
}

absl::Status S3Driver::SendCopy(const Edition& source, Multipart& upload) {
  const auto copy = [&](int number, int64_t offset, int64_t size) -> absl::StatusOr<std::string> {
    auto request = About<model::UploadPartCopyRequest>(upload.object);
    request.WithUploadId(upload.id).WithPartNumber(number);
    request.SetCopySource(absl::StrCat(source.object.bucket, "/", source.object.path));
    request.SetCopySourceIfMatch(InQuotes(source.etag));
    if (size < source.size) {
      request.SetCopySourceRange(absl::StrCat("bytes=", offset, "-", offset + size - 1));
    }
    const auto outcome = client().UploadPartCopy(request);
    if (!outcome.IsSuccess()) return Cannot("copy", source.object, outcome.GetError());
    return Bare(outcome.GetResult().GetCopyPartResult().GetETag());
  };
  return SendParts(source.size, kCopiedPartBytes, upload, copy);
}

absl::StatusOr<std::string> S3Driver::Complete(const Multipart& upload,
                                               const std::optional<Condition>& condition) {
  model::CompletedMultipartUpload parts;
  for (int number = 0; const std::string& etag : upload.parts) {
    parts.AddParts(model::CompletedPart().WithPartNumber(++number).WithETag(InQuotes(etag)));
  }
  auto request = About<model::CompleteMultipartUploadRequest>(upload.object);
  request.WithUploadId(upload.id).SetMultipartUpload(std::move(parts));
  if (condition && condition->etag.empty()) request.SetIfNoneMatch("*");
  if (condition && !condition->etag.empty()) request.SetIfMatch(InQuotes(condition->etag));
  const auto outcome = client().CompleteMultipartUpload(request);
  if (outcome.IsSuccess()) return Bare(outcome.GetResult().GetETag());

  const absl::Status status = Cannot("write", upload.object, outcome.GetError());
  // Amazon's answer to If-Match for an object that was deleted.
  if (absl::IsNotFound(status)) return Error(v1::CONFLICT, status.message());
  const Code code = outcome.GetError().GetResponseCode();
  const bool final = code == Code::NOT_IMPLEMENTED ||
                     (static_cast<int>(code) / 100 == 4 && !outcome.GetError().ShouldRetry());
  return final ? AsRefusal(status) : status;
}

absl::Status S3Driver::Abort(const Multipart& upload) {
  const auto outcome = client().AbortMultipartUpload(
      About<model::AbortMultipartUploadRequest>(upload.object).WithUploadId(upload.id));
  if (outcome.IsSuccess() ||
      outcome.GetError().GetErrorType() == Aws::S3::S3Errors::NO_SUCH_UPLOAD) {
    return absl::OkStatus();
  }
  return Cannot("abort an upload to", upload.object, outcome.GetError());
}

absl::StatusOr<std::vector<Multipart>> S3Driver::Unfinished(const Address& folder) {
  Aws::S3::S3Client& s3 = client();
  std::vector<Multipart> uploads;
  // With a prefix, MinIO would list only the uploads of that very key.
  model::ListMultipartUploadsRequest request;
  request.SetBucket(folder.bucket);
  while (true) {
    const auto outcome = s3.ListMultipartUploads(request);
    if (!outcome.IsSuccess()) return Cannot("list the uploads in", folder, outcome.GetError());
    const model::ListMultipartUploadsResult& page = outcome.GetResult();
    for (const model::MultipartUpload& upload : page.GetUploads()) {
      if (!upload.GetKey().starts_with(PrefixOf(folder))) continue;
      uploads.push_back({.object = {folder.bucket, upload.GetKey()}, .id = upload.GetUploadId()});
      if (upload.InitiatedHasBeenSet()) uploads.back().began = TimeOf(upload.GetInitiated());
    }
    if (!page.GetIsTruncated()) return uploads;
    request.WithKeyMarker(page.GetNextKeyMarker()).WithUploadIdMarker(page.GetNextUploadIdMarker());
  }
}

absl::Status S3Driver::AbortUploads(const Address& folder, absl::Time before) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Multipart> uploads, Unfinished(folder));
  for (const Multipart& upload : uploads) {
    // One of unknown age may be under way.
    if (!upload.began || *upload.began >= before) continue;
    ABSL_RETURN_IF_ERROR(Abort(upload));
  }
  return absl::OkStatus();
}

absl::Status S3Driver::Remove(const Address& object) {
  const auto outcome = client().DeleteObject(About<model::DeleteObjectRequest>(object));
  return outcome.IsSuccess() ? absl::OkStatus() : Cannot("remove", object, outcome.GetError());
}

std::unique_ptr<Driver> MakeS3(S3Options options) {
  return std::make_unique<S3Driver>(std::move(options));
}

}  // namespace tollkeeper::objects
