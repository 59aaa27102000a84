// Hashes and random ids, from OpenSSL.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace tollkeeper {

// 24 lower-case hexadecimal digits that nobody can guess.
std::string RandomId();

class Sha256 {
 public:
  Sha256();

  void Update(std::string_view bytes);

  // The digest in lower-case hexadecimal. Call it once.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// Both in lower-case hexadecimal.
std::string Sha256Hex(std::string_view bytes);
std::string HmacSha256Hex(std::string_view key, std::string_view bytes);

}  // namespace tollkeeper
