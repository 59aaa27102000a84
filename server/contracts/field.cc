#include "server/contracts/field.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/text.h"

namespace tollkeeper::contracts {
namespace {

constexpr size_t kProducedBytes = 2 * limits::kContractFileBytes;
constexpr std::string_view kMissing = "is missing";

// Whether at most `edits` slips (a letter added, lost, wrong or swapped) turn `a` into `b`.
bool Within(std::string_view a, std::string_view b, int edits) {
  while (!a.empty() && !b.empty() && absl::ascii_tolower(a[0]) == absl::ascii_tolower(b[0])) {
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  if (a.empty() || b.empty()) return std::cmp_less_equal(a.size() + b.size(), edits);
  if (edits-- == 0) return false;
  const bool swapped = a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return Within(a.substr(1), b, edits) || Within(a, b.substr(1), edits) ||
         Within(a.substr(1), b.substr(1), edits) ||
         (swapped && Within(a.substr(2), b.substr(2), edits));
}

// `; did you mean "WORD"?`, or nothing if no word is near.
std::string Suggestion(std::string_view typed, const auto& words) {
  for (int edits = 0; edits <= (typed.size() > 6 ? 2 : 1); ++edits) {
    for (const std::string_view word : words) {
      if (Within(typed, word, edits)) return absl::StrCat("; did you mean ", Quoted(word), "?");
    }
  }
  return "";
}

}  // namespace

Field Reading::Root(const Node& node) { return {*this, &node, "", node.line}; }

absl::Status Reading::status() const {
  const std::optional<Fault>& fault = fatal_ ? fatal_ : fault_;
  if (!fault) return absl::OkStatus();
  return Error(fault->reason, absl::StrCat(file_, ":", fault->line, ": ", fault->message),
               fault->hint);
}

std::optional<std::string> Reading::Attempt(absl::FunctionRef<void()> read) {
  std::optional<Fault> outer = std::exchange(fault_, std::nullopt);
  read();
  return std::exchange(fault_, std::move(outer)).transform([](const Fault& fault) {
    return fault.message;
  });
}

Field Field::operator[](std::string_view key) const {
  if (kind() == Node::kMap) {
    reading_->asked_[node_].emplace(key);
    const auto found = std::ranges::find(node_->children, key, &Node::key);
    if (found != node_->children.end()) return {*reading_, &*found, found->key, found->line};
  } else if (*this) {
    Fail("must hold keys and values");
  }
  return {*reading_, nullptr, key, line_};
}

Field Field::Required() const {
  if (!*this) Fail(kMissing);
  return *this;
}

std::vector<Field> Field::Children(Node::Kind wanted, std::string_view what) const {
  std::vector<Field> children;
  if (*this && kind() != wanted) Fail(what);
  if (kind() != wanted || reading_->fatal_) return children;
  for (const Node& child : node_->children) {
    children.push_back({*reading_, &child, wanted == Node::kMap ? child.key : key_, child.line});
  }
  return children;
}

std::vector<Field> Field::Items() const { return Children(Node::kList, "must be a list"); }

std::vector<Field> Field::Entries() const {
  return Children(Node::kMap, "must hold keys and values");
}

std::vector<Field> Field::OneOrMore() const {
  return *this && kind() != Node::kList ? std::vector{*this} : Items();
}

std::string Field::Text() const {
  if (kind() == Node::kList || kind() == Node::kMap) Fail("must be a single value");
  if (!*this) return "";
  return reading_->expand_ ? reading_->expand_(*this, node_->text) : node_->text;
}

bool Field::Flag(bool fallback) const {
  // YAML 1.1, which dbt reads, also has yes and no.
  bool value = fallback;
  if (*this && !absl::SimpleAtob(Text(), &value)) Fail("must be true or false");
  return value;
}

int64_t Field::Integer(int64_t min, int64_t max) const {
  int64_t value = 0;
  if (!*this || (absl::SimpleAtoi(Text(), &value) && value >= min && value <= max)) return value;
  Fail(max == INT64_MAX ? absl::StrCat("must be a whole number of at least ", min)
                        : absl::StrCat("must be a whole number from ", min, " to ", max));
  return min;
}

double Field::Number() const {
  double value = 0;
  if (!*this || (absl::SimpleAtod(Text(), &value) && std::isfinite(value))) return value;
  Fail("must be a finite number");
  return 0;
}

v1::Value Field::Value() const {
  v1::Value value;
  const std::string text = Text();
  if (int64_t integer = 0; kind() == Node::kInteger && absl::SimpleAtoi(text, &integer)) {
    value.set_integer(integer);
  } else if (kind() == Node::kInteger || kind() == Node::kNumber) {
    Number();
    value.set_number(text);
  } else if (kind() == Node::kBoolean) {
    value.set_boolean(Flag());
  } else if (kind() == Node::kDate) {
    value.set_date(text);
  } else if (kind() == Node::kTimestamp) {
    value.set_timestamp(text);
  } else if (*this) {
    value.set_text(text);
  }
  return value;
}

std::string Field::Name() const {
  std::string name = Required().Text();
  if (absl::StripAsciiWhitespace(name).empty()) Fail("is empty");
  if (name.size() <= kNameBytes) return name;
  Fail(absl::StrCat("is longer than ", kNameBytes, " bytes"));
  return Shortened(name, kNameBytes);
}

std::vector<std::string> Field::Names() const {
  std::vector<std::string> names;
  for (const Field& item : Required().OneOrMore()) names.push_back(item.Name());
  if (names.empty()) Fail("is empty");
  return names;
}

std::string Field::Regex() const {
  std::string text = Required().Text();
  if (const RE2 regex(text, RE2::Quiet); !regex.ok()) {
    Fail(absl::StrCat("is not a regular expression that RE2 can run: ",
                      Shortened(AsUtf8(regex.error()), kNameBytes)));
  }
  return text;
}

size_t Field::Choice(const std::vector<std::string_view>& choices) const {
  const std::string text = Required().Text();
  for (size_t i = 0; i < choices.size(); ++i) {
    if (absl::EqualsIgnoreCase(text, choices[i])) return i;
  }
  Fail(absl::StrCat("is ", Quoted(text), ", not one of: ", absl::StrJoin(choices, ", "),
                    Suggestion(text, choices)));
  return 0;
}

void Field::Ignore(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) (*this)[key];
}

std::vector<Field> Field::Unknown() const {
  std::vector<Field> entries = Entries();
  const auto& asked = reading_->asked_[node_];
  std::erase_if(entries, [&](const Field& entry) { return asked.contains(entry.key()); });
  return entries;
}

void Field::RefuseKeys(bool only_misspelt) const {
  for (const Field& entry : Unknown()) {
    const auto& asked = reading_->asked_[node_];
    const std::string suggestion = Suggestion(entry.key(), asked);
    if (only_misspelt && suggestion.empty()) continue;
    std::optional<Reading::Fault>& fault = reading_->fault_;
    if (fault && fault->line == line_ && fault->message.ends_with(kMissing)) fault.reset();
    entry.Complain(absl::StrCat("unknown key ", Quoted(entry.key()), suggestion),
                   only_misspelt ? "" : "the keys here are: " + absl::StrJoin(asked, ", "));
    return;
  }
}

void Field::RefuseUnknown() const { RefuseKeys(false); }

void Field::RefuseMisspelt() const { RefuseKeys(true); }

void Field::Fail(std::string_view why, std::string_view hint) const {
  Complain(absl::StrCat(Quoted(key_), " ", why), hint);
}

void Field::Complain(std::string_view sentence, std::string_view hint) const {
  if (!reading_->fault_) reading_->fault_ = {line_, std::string(sentence), std::string(hint)};
}

void Field::Abort(v1::ErrorReason reason, std::string_view sentence, std::string_view hint) const {
  if (reading_->fatal_) return;
  reading_->fatal_ = {line_, std::string(sentence), std::string(hint), reason};
}

bool Field::Produce(size_t bytes) const {
  reading_->produced_ += bytes;
  if (reading_->produced_ > kProducedBytes) {
    Abort(v1::LIMIT_EXCEEDED,
          absl::StrCat("the file's rules come to more than ", kProducedBytes >> 20, " MiB"),
          "split the file");
  }
  return !reading_->fatal_;
}

}  // namespace tollkeeper::contracts
