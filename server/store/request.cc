#include "server/store/request.h"

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "server/base/crypto.h"
#include "server/core/error.h"
#include "server/core/limits.h"

namespace tollkeeper::store {

std::string Fingerprint(const google::protobuf::MessageLite& message) {
  std::string bytes(message.GetTypeName());
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream out(&stream);
    out.SetSerializationDeterministic(true);
    std::ignore = message.SerializeToCodedStream(&out);
  }
  return Sha256Hex(bytes).substr(0, 32);
}

Request::Request(std::string_view actor, std::string_view id,
                 const google::protobuf::MessageLite& body)
    : id_(id),
      key_(keys::Request(actor, id.substr(0, limits::kRequestIdBytes))),
      fingerprint_(id.empty() ? "" : Fingerprint(body)) {}

absl::StatusOr<bool> Request::Recall(Snapshot& snapshot,
                                     google::protobuf::MessageLite& reply) const {
  if (id_.size() > limits::kRequestIdBytes) {
    return Error(v1::LIMIT_EXCEEDED,
                 absl::StrCat("the request id is longer than ", limits::kRequestIdBytes, " bytes"));
  }
  const std::optional<RequestRecord> record = has_id() ? snapshot.Get(key_) : std::nullopt;
  if (!record) return false;
  if (record->fingerprint() != fingerprint_ || !reply.ParseFromString(record->reply())) {
    return Error(v1::REQUEST_ID_REUSED,
                 absl::StrCat("the request id ", Quoted(id_), " was used for another request"),
                 "give each request an id of its own, and keep it only for retries");
  }
  return true;
}

void Request::Remember(Transaction& transaction, const google::protobuf::MessageLite& reply) const {
  if (!has_id()) return;
  RequestRecord record;
  record.set_fingerprint(fingerprint_);
  record.set_reply(reply.SerializeAsString());
  transaction.Put(key_, record);
  transaction.Expire(key_);
}

}  // namespace tollkeeper::store
