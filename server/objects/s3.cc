// Objects in S3. The only file that includes the AWS SDK.
#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentials.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>

#include <cerrno>
#include <fstream>
#include <mutex>
#include <sstream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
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
  return Error(v1::BACKEND_UNAVAILABLE,
               absl::StrCat("cannot ", verb, " ", object.ToString(), ": ",
                            AsUtf8(Shortened(absl::StripAsciiWhitespace(cause), 300))));
}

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
