// The parts of connection.h that need no gRPC.
#include <utf8_validity.h>

#include <condition_variable>
#include <mutex>
#include <vector>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/cpp/connection.h"
#include "tollkeeper/status.h"

namespace tollkeeper::client {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

absl::Status Connection::Unary(Message& request, Message& response, const CallOptions& options) {
  const auto& reflection = *request.GetReflection();
  const FieldDescriptor* id = request.GetDescriptor()->FindFieldByName("request_id");
  if (id != nullptr && reflection.GetString(request, id).empty()) {
    reflection.SetString(&request, id, NewRequestId());
  }
  ABSL_RETURN_IF_ERROR(CheckText(request));
  const auto* method = MethodTaking(*request.GetDescriptor());
  const bool is_long = method != nullptr && method->server_streaming();
  bool answered = false;
  ABSL_RETURN_IF_ERROR(Run(*request.GetDescriptor(), options, [&](Stream& stream) {
    stream.WriteLast(request);
    answered = stream.Read(response);
    // A long call sends empty messages before its answer.
    while (answered && response.ByteSizeLong() == 0 && is_long && stream.Read(response)) {
    }
    return absl::OkStatus();
  }));
  return answered ? absl::OkStatus() : absl::InternalError("the daemon's reply cannot be read");
}

const google::protobuf::MethodDescriptor* MethodTaking(
    const google::protobuf::Descriptor& request) {
  for (int s = 0; s < request.file()->service_count(); ++s) {
    const auto& service = *request.file()->service(s);
    for (int m = 0; m < service.method_count(); ++m) {
      if (service.method(m)->input_type() == &request) return service.method(m);
    }
  }
  return nullptr;
}

bool MayPass(const absl::Status& status) {
  return absl::IsUnavailable(status) || ReasonOf(status) == v1::OVERLOADED;
}

std::string NewRequestId() {
  // Seeded afresh, so that a forked process does not repeat its parent's ids.
  absl::BitGen random;
  // With the time first, the store appends to its index instead of scattering writes over it.
  return absl::StrFormat("%012x%016x%016x", absl::ToUnixMillis(absl::Now()), random(), random());
}

absl::Status CheckText(const Message& message) {
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool list = field->is_repeated();
    for (int i = 0; i < (list ? reflection.FieldSize(message, field) : 1); ++i) {
      if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
        ABSL_RETURN_IF_ERROR(CheckText(list ? reflection.GetRepeatedMessage(message, field, i)
                                            : reflection.GetMessage(message, field)));
      } else if (field->type() == FieldDescriptor::TYPE_STRING) {
        const std::string text = list ? reflection.GetRepeatedString(message, field, i)
                                      : reflection.GetString(message, field);
        if (!utf8_range::IsStructurallyValid(text)) {
          return Invalid(absl::StrCat("the text given as ", field->name(), " is not UTF-8"));
        }
      }
    }
  }
  return absl::OkStatus();
}

bool Pause(absl::Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoMilliseconds(duration),
                                         [] { return false; });
  return !stop.stop_requested();
}

absl::Status Stopped() { return Error(absl::StatusCode::kCancelled, v1::CANCELLED, "interrupted"); }

}  // namespace tollkeeper::client
