#pragma once

namespace tollkeeper::store {

// The name of a SQLite file system that is the usual one, but for joining the writes of a commit to
// the write-ahead log. SQLite makes two system calls for each page, which cost more than the sync.
//
// Use it only with `synchronous = FULL`, and with power-safe overwrite, which is the default:
// what is not synced may never be written.
const char* JoinedLogVfs();

}  // namespace tollkeeper::store
