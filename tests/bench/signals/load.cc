// The benchmark's load generator. It drives Tollkeeper and etcd through the same code, and prints
// one line of JSON. Any wrong answer ends it.
//
// Usage: signals_load tollkeeper|etcd ADDRESS MODE COUNT WIDTH
//   put, get   COUNT calls from WIDTH clients; `get` reads what `put` wrote
//   wake       COUNT times, the delay from a write to its waiter waking
//   park       parks COUNT waits of WIDTH tables each, and holds them until standard input closes
//   cycles     COUNT times open, upload standard input, audit and publish, from WIDTH clients

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <atomic>
#include <iostream>
#include <iterator>
#include <thread>

#include "absl/log/check.h"
#include "absl/random/random.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "tests/bench/signals/etcd.pb.h"
#include "tollkeeper/v1/sessions_service.grpc.pb.h"
#include "tollkeeper/v1/signals_service.pb.h"

namespace {

namespace v1 = tollkeeper::v1;
using google::protobuf::MessageLite;

constexpr int kConnections = 4;
constexpr int kTables = 100;
// `get` picks among this many keys, which every `put` run writes first.
constexpr int kReadKeys = 2000;

grpc::ByteBuffer Wire(const MessageLite& message) {
  const grpc::Slice slice(message.SerializeAsString());
  return {&slice, 1};
}

template <typename Message>
Message Parse(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  Message message;
  CHECK(buffer.DumpToSingleSlice(&slice).ok());
  CHECK(message.ParseFromString({reinterpret_cast<const char*>(slice.begin()), slice.size()}));
  return message;
}

template <typename Request>
void Name(Request& request, int key) {
  request.set_table(absl::StrCat("warehouse.table_", key % kTables));
  (*request.mutable_context())["run"] = absl::StrCat(key / kTables);
}

struct Call {
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
  grpc::ByteBuffer reply;
  grpc::Status status;
  absl::Time start = absl::Now();
};

class Load {
 public:
  Load(bool etcd, const std::string& address) : etcd_(etcd) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    for (int i = 0; i < kConnections; ++i) {
      channels_.push_back(
          grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
      CHECK(
          channels_.back()->WaitForConnected(absl::ToChronoTime(absl::Now() + absl::Seconds(20))));
    }
  }

  void Throughput(bool write, int count, int clients) {
    int sent = 0;
    const auto send = [&] {
      write ? Put(sent) : Get(absl::Uniform(random_, 0, kReadKeys));
      ++sent;
    };
    while (sent < clients) send();
    for (int done = 0; done < count; ++done) {
      const std::unique_ptr<Call> call(static_cast<Call*>(Next()));
      CHECK(call->status.ok()) << call->status.error_message();
      CHECK(etcd_ ? write || Parse<etcd::RangeResponse>(call->reply).count() == 1
                  : Parse<v1::Signal>(call->reply).ready());
      delays_.push_back(absl::Now() - call->start);
      if (sent < count) send();
    }
  }

  void Wake(int count) {
    const int key = absl::Uniform(random_, 1 << 29, 1 << 30);
    grpc::ClientContext watch_context;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> watch;
    grpc::ByteBuffer event;
    if (etcd_) {
      etcd::WatchRequest request;
      request.mutable_create_request()->set_key(absl::StrCat(key));
      watch = grpc::GenericStub(channels_[0])
                  .PrepareCall(&watch_context, "/etcdserverpb.Watch/Watch", &queue_);
      watch->StartCall(&event);
      Next();
      watch->Write(Wire(request), &event);
      Next();
      watch->Read(&event, &event);
      Next();
    }
    for (int i = 0; i < count; ++i) {
      void* waiter = &event;
      if (etcd_) {
        watch->Read(&event, waiter);
      } else {
        waiter = Wait(key + i, 1);
      }
      absl::SleepFor(absl::Milliseconds(2));
      const std::unique_ptr<Call> put(Put(etcd_ ? key : key + i));
      for (int pending = 2; pending > 0; --pending) {
        if (Next() == waiter) delays_.push_back(absl::Now() - put->start);
      }
      CHECK(put->status.ok());
      if (etcd_) {
        CHECK_EQ(Parse<etcd::WatchResponse>(event).events_size(), 1);
      } else {
        const std::unique_ptr<Call> wait(static_cast<Call*>(waiter));
        CHECK_EQ(Parse<v1::WaitResponse>(wait->reply).result(), v1::WaitResponse::RESULT_READY);
      }
    }
    watch_context.TryCancel();
  }

  void Park(int count, int tables) {
    for (int i = 0; i < count; ++i) {
      Wait((1 << 30) + i * tables, tables);
      // A round trip now and then keeps the daemon's backlog, which is not what is measured, short.
      if (i % 200 == 0) {
        Get(0);
        delete static_cast<Call*>(Next());
      }
    }
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    std::_Exit(0);
  }

  void Cycles(int count, int clients, const std::string& data) {
    std::atomic<int> left = count;
    delays_.resize(count);
    std::vector<std::jthread> threads;
    threads.reserve(clients);
    for (int client = 0; client < clients; ++client) {
      threads.emplace_back([&, client] {
        const auto stub = v1::Sessions::NewStub(channels_[client % kConnections]);
        for (int number = --left; number >= 0; number = --left) {
          const absl::Time start = absl::Now();
          Cycle(*stub, absl::StrCat("cycle_", client), data);
          delays_[number] = absl::Now() - start;
        }
      });
    }
  }

  void Report(absl::Duration took) {
    std::ranges::sort(delays_);
    const auto at = [&](size_t percent) {
      return absl::ToDoubleMilliseconds(delays_[delays_.size() * percent / 100]);
    };
    absl::PrintF(R"({"per_second": %.1f, "p50_ms": %.4f, "p99_ms": %.4f})",
                 delays_.size() / absl::ToDoubleSeconds(took), at(50), at(99));
  }

 private:
  static void Cycle(v1::Sessions::Stub& stub, const std::string& table, const std::string& data) {
    std::array<grpc::ClientContext, 4> contexts;
    v1::Session session;
    v1::OpenSessionRequest open;
    open.set_table(table);
    CHECK(stub.OpenSession(contexts.data(), open, &session).ok());

    v1::WriteRequest step;
    const auto writer = stub.Write(&contexts[1], &session);
    step.mutable_start()->set_session_id(session.id());
    writer->Write(step);
    step.set_chunk(data);
    writer->Write(step);
    step.mutable_completion();
    writer->WriteLast(step, {});
    CHECK(writer->Finish().ok());

    v1::AuditRequest audit;
    audit.set_session_id(session.id());
    audit.add_checks()->mutable_not_null()->set_column("id");
    audit.add_checks()->mutable_unique()->add_columns("id");
    audit.add_checks()->mutable_row_count()->set_min(1000);
    const auto reader = stub.Audit(&contexts[2], audit);
    for (v1::AuditResponse update; reader->Read(&update);) {
    }
    CHECK(reader->Finish().ok());

    v1::PublishRequest publish;
    publish.set_session_id(session.id());
    CHECK(stub.Publish(&contexts[3], publish, &session).ok());
  }

  Call* Start(const std::string& method, const MessageLite& request) {
    auto* call = new Call;
    call->reader = grpc::GenericStub(channels_[started_++ % kConnections])
                       .PrepareUnaryCall(&call->context, method, Wire(request), &queue_);
    call->reader->StartCall();
    call->reader->Finish(&call->reply, &call->status, call);
    return call;
  }

  void* Next() {
    void* tag = nullptr;
    bool ok = false;
    CHECK(queue_.Next(&tag, &ok) && ok);
    return tag;
  }

  // Both store about 200 bytes. A signal is raised as the clients do it, with a request id.
  Call* Put(int key) {
    if (etcd_) {
      etcd::KeyValue request;
      request.set_key(absl::StrCat(key));
      request.set_value(std::string(200, 'x'));
      return Start("/etcdserverpb.KV/Put", request);
    }
    v1::EmitSignalRequest request;
    Name(request, key);
    (*request.mutable_metadata())["note"] = std::string(100, 'x');
    request.set_request_id(
        absl::StrFormat("%012x%016x%016x", absl::ToUnixMillis(absl::Now()), random_(), random_()));
    return Start("/tollkeeper.v1.Signals/EmitSignal", request);
  }

  Call* Get(int key) {
    if (etcd_) {
      etcd::KeyValue request;
      request.set_key(absl::StrCat(key));
      return Start("/etcdserverpb.KV/Range", request);
    }
    v1::GetSignalRequest request;
    Name(request, key);
    return Start("/tollkeeper.v1.Signals/GetSignal", request);
  }

  Call* Wait(int first_key, int tables) {
    v1::WaitRequest request;
    for (int i = 0; i < tables; ++i) Name(*request.add_keys(), first_key + i);
    request.mutable_timeout()->set_seconds(50);
    return Start("/tollkeeper.v1.Signals/Wait", request);
  }

  const bool etcd_;
  std::vector<std::shared_ptr<grpc::Channel>> channels_;
  grpc::CompletionQueue queue_;
  absl::InsecureBitGen random_;
  size_t started_ = 0;
  std::vector<absl::Duration> delays_;
};

}  // namespace

int main(int argc, char** argv) {
  CHECK_EQ(argc, 6);
  const std::string mode = argv[3];
  const int count = std::stoi(argv[4]);
  const int width = std::stoi(argv[5]);
  Load load(std::string_view(argv[1]) == "etcd", argv[2]);
  const absl::Time start = absl::Now();
  if (mode == "wake") {
    load.Wake(count);
  } else if (mode == "park") {
    load.Park(count, width);
  } else if (mode == "cycles") {
    load.Cycles(count, width, {std::istreambuf_iterator<char>(std::cin), {}});
  } else {
    load.Throughput(mode == "put", count, width);
  }
  load.Report(absl::Now() - start);
  std::fflush(stdout);
  std::_Exit(0);
}
