#include "server/audit/files/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <string>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/audit/files/file.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

constexpr size_t kPieceBytes = 1 << 20;

// What one call of a decoder did.
struct Step {
  size_t read = 0;
  size_t written = 0;
  // It is between two frames, where a file may end.
  bool whole = false;
  const char* error = nullptr;
};

absl::StatusOr<std::filesystem::path> Decode(
    const File& file, std::string_view format, const Workspace& workspace,
    absl::FunctionRef<Step(std::string_view in, std::string& out)> decode) {
  const auto damaged = [&](std::string_view why) {
    return Error(v1::INVALID_DATA, absl::StrCat("the ", format, " data is damaged: ", why));
  };
  ABSL_ASSIGN_OR_RETURN(File copy, File::Create(workspace.scratch));
  std::string out(kPieceBytes, '\0');
  Step step;
  for (uint64_t offset = 0; offset < file.size(); offset += kPieceBytes) {
    ABSL_ASSIGN_OR_RETURN(const std::string piece, file.ReadSome(offset, kPieceBytes));
    std::string_view in = piece;
    while (!in.empty() || (step.written == out.size() && !step.whole)) {
      ABSL_RETURN_IF_ERROR(workspace.control.Check());
      step = decode(in, out);
      if (step.error != nullptr) return damaged(step.error);
      in.remove_prefix(step.read);
      ABSL_RETURN_IF_ERROR(copy.Append({out.data(), step.written}));
    }
  }
  if (!step.whole) return damaged("it is cut short");
  return copy.path();
}

absl::StatusOr<std::filesystem::path> Gunzip(const File& file, const Workspace& workspace) {
  z_stream stream{};
  constexpr int kGzipOnly = 16;
  if (inflateInit2(&stream, MAX_WBITS + kGzipOnly) != Z_OK) {
    return Error(v1::NO_SPACE, "out of memory");
  }
  const absl::Cleanup end = [&] { inflateEnd(&stream); };
  return Decode(file, "gzip", workspace, [&](std::string_view in, std::string& out) {
    stream.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream.avail_in = in.size();
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = out.size();
    const int code = inflate(&stream, Z_NO_FLUSH);
    Step step{in.size() - stream.avail_in, out.size() - stream.avail_out, code == Z_STREAM_END};
    if (step.whole) {
      inflateReset(&stream);  // Another member may follow.
    } else if (code != Z_OK && code != Z_BUF_ERROR) {
      step.error = stream.msg != nullptr ? stream.msg : zError(code);
    }
    return step;
  });
}

absl::StatusOr<std::filesystem::path> Unzstd(const File& file, const Workspace& workspace) {
  ZSTD_DCtx* context = ZSTD_createDCtx();
  if (context == nullptr) return Error(v1::NO_SPACE, "out of memory");
  const absl::Cleanup end = [&] { ZSTD_freeDCtx(context); };
  return Decode(file, "zstd", workspace, [&](std::string_view in, std::string& out) {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const size_t code = ZSTD_decompressStream(context, &output, &input);
    return Step{input.pos, output.pos, code == 0,
                ZSTD_isError(code) != 0 ? ZSTD_getErrorName(code) : nullptr};
  });
}

}  // namespace

absl::StatusOr<std::filesystem::path> Expanded(const std::filesystem::path& path,
                                               const Workspace& workspace) {
  ABSL_ASSIGN_OR_RETURN(const File file, File::Open(path));
  ABSL_ASSIGN_OR_RETURN(const std::string magic, file.ReadSome(0, 4));
  if (magic.starts_with("\x1F\x8B")) return Gunzip(file, workspace);
  // The second is a skippable frame, with which parallel compressors begin.
  if (magic == "\x28\xB5\x2F\xFD" || magic == "\x50\x2A\x4D\x18") return Unzstd(file, workspace);
  return path;
}

}  // namespace tollkeeper::audit
