// The sizes past which a request is refused with LIMIT_EXCEEDED. docs/limits.md lists them.
#pragma once

#include <cstddef>

namespace tollkeeper::limits {

inline constexpr size_t kTableNameBytes = 200;
inline constexpr size_t kContextKeys = 16;
inline constexpr size_t kContextKeyBytes = 64;
inline constexpr size_t kContextValueBytes = 256;
// All keys and values together, since they form one key of the store's index.
inline constexpr size_t kContextBytes = 1024;
// Request ids and run keys.
inline constexpr size_t kRequestIdBytes = 128;
inline constexpr size_t kRunKeyBytes = 512;
inline constexpr size_t kMetadataBytes = 16 << 10;
inline constexpr size_t kDetailsBytes = 4 << 10;
inline constexpr size_t kChecksPerAudit = 1000;
inline constexpr size_t kResultsPerSession = 5000;
inline constexpr size_t kCheckSqlBytes = 64 << 10;
// Protobuf parses 100 nested messages, and each level of an expression takes two.
inline constexpr size_t kExpressionDepth = 40;
// In one wait, one batch of questions, or one session's inputs.
inline constexpr size_t kKeysPerCall = 1000;
inline constexpr size_t kSessionsPerGroup = 100;
inline constexpr size_t kContractFileBytes = 4 << 20;

}  // namespace tollkeeper::limits
