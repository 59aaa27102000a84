#include "server/access/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "server/core/error.h"

namespace tollkeeper::access {
namespace {

template <typename T, auto Free>
using Owned = std::unique_ptr<T, decltype([](T* object) { Free(object); })>;
using Certificate = Owned<X509, X509_free>;
using Reader = Owned<BIO, BIO_free>;

Reader ReaderOf(const std::string& pem) {
  return Reader(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

// OpenSSL would otherwise ask at the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

// None if any is damaged, as in a file that is half written.
std::vector<Certificate> Certificates(const std::string& pem) {
  const Reader reader = ReaderOf(pem);
  std::vector<Certificate> all;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, NoPassphrase, nullptr)) {
    all.emplace_back(next);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) all.clear();
  return all;
}

std::string TextOf(const ASN1_STRING* string) {
  unsigned char* bytes = nullptr;
  const int size = ASN1_STRING_to_UTF8(&bytes, string);
  if (size < 0) return "";
  std::string text(bytes, bytes + size);
  OPENSSL_free(bytes);
  return text;
}

class OpenSslTls : public Tls {
 public:
  explicit OpenSslTls(Pems pems) : pems_(std::move(pems)) {}

  absl::Status Load() {
    const absl::Cleanup clear = ERR_clear_error;
    const auto invalid = [](std::string_view why) { return Error(v1::INVALID_ARGUMENT, why); };
    chain_ = Certificates(pems_.chain);
    if (chain_.empty()) return invalid("tls.cert_file does not hold PEM certificates");
    key_.reset(PEM_read_bio_PrivateKey(ReaderOf(pems_.key).get(), nullptr, NoPassphrase, nullptr));
    if (key_ == nullptr) return invalid("tls.key_file does not hold an unencrypted PEM key");
    if (X509_check_private_key(chain_.front().get(), key_.get()) != 1) {
      return invalid("tls.key_file is not the key of the first certificate in tls.cert_file");
    }
    if (pems_.client_authorities.empty()) return absl::OkStatus();
    const std::vector<Certificate> authorities = Certificates(pems_.client_authorities);
    if (authorities.empty()) return invalid("tls.client_ca_file does not hold PEM certificates");
    authorities_.reset(X509_STORE_new());
    for (const Certificate& one : authorities) X509_STORE_add_cert(authorities_.get(), one.get());
    return absl::OkStatus();
  }

  const Pems& pems() const override { return pems_; }

  absl::Time expiry() const override {
    std::tm time{};
    ASN1_TIME_to_tm(X509_get0_notAfter(chain_.front().get()), &time);
    return absl::FromTM(time, absl::UTCTimeZone());
  }

  bool Configure(SSL& connection) const override {
    bool ok = SSL_use_certificate(&connection, chain_.front().get()) == 1 &&
              SSL_use_PrivateKey(&connection, key_.get()) == 1;
    for (size_t i = 1; ok && i < chain_.size(); ++i) {
      ok = SSL_add1_chain_cert(&connection, chain_[i].get()) == 1;
    }
    if (!ok || authorities_ == nullptr) return ok;
    SSL_set_verify(&connection, SSL_VERIFY_PEER, nullptr);
    return SSL_set1_verify_cert_store(&connection, authorities_.get()) == 1;
  }

 private:
  Pems pems_;
  std::vector<Certificate> chain_;
  Owned<EVP_PKEY, EVP_PKEY_free> key_;
  Owned<X509_STORE, X509_STORE_free> authorities_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Tls>> Tls::Parse(Pems pems) {
  auto tls = std::make_shared<OpenSslTls>(std::move(pems));
  ABSL_RETURN_IF_ERROR(tls->Load());
  return tls;
}

std::vector<std::string> PeerNames(const SSL& connection) {
  const X509* peer = SSL_get0_peer_certificate(&connection);
  if (peer == nullptr || SSL_get_verify_result(&connection) != X509_V_OK) return {};
  std::vector<std::string> names;
  const X509_NAME* subject = X509_get_subject_name(peer);
  if (const int at = X509_NAME_get_index_by_NID(subject, NID_commonName, -1); at >= 0) {
    names.push_back(TextOf(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at))));
  }
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> others(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(peer, NID_subject_alt_name, nullptr, nullptr)));
  for (const int wanted : {GEN_DNS, GEN_URI, GEN_EMAIL}) {
    for (int i = 0; i < sk_GENERAL_NAME_num(others.get()); ++i) {
      int type = 0;
      const void* value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(others.get(), i), &type);
      if (type == wanted) names.push_back(TextOf(static_cast<const ASN1_STRING*>(value)));
    }
  }
  std::erase(names, "");
  return names;
}

}  // namespace tollkeeper::access
