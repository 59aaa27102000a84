// Typed access to a document. A fault is recorded rather than returned, and the accessor gives a
// harmless value, so a reader states only what it wants and asks for the status once, at the end.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/contracts/node.h"
#include "tollkeeper/v1/checks.pb.h"
#include "tollkeeper/v1/errors.pb.h"

namespace tollkeeper::contracts {

// The longest name of a column, a rule or the like.
inline constexpr size_t kNameBytes = 512;

class Field;

// The state of reading one file. It and the tree outlive every Field.
class Reading {
 public:
  // Rewrites each string as it is read, for templates and variables.
  using Expander = std::function<std::string(const Field& field, const std::string& text)>;

  explicit Reading(std::string_view file, Expander expand = {})
      : file_(file), expand_(std::move(expand)) {}

  Field Root(const Node& node);

  // The fault that refuses the file, as `FILE:LINE: MESSAGE`.
  absl::Status status() const;

  // Runs `read`, and returns the message of its fault instead of refusing the file for it.
  std::optional<std::string> Attempt(absl::FunctionRef<void()> read);

 private:
  friend class Field;

  struct Fault {
    int line = 0;
    std::string message;
    std::string hint;
    v1::ErrorReason reason = v1::INVALID_CONTRACT;
  };

  std::string file_;
  Expander expand_;
  std::optional<Fault> fault_;
  // No attempt contains this one.
  std::optional<Fault> fatal_;
  // The keys that were looked for in each map. The others are unknown.
  std::map<const Node*, std::set<std::string, std::less<>>> asked_;
  size_t produced_ = 0;
};

// A place in the document, which may hold nothing. It is cheap to copy.
class Field {
 public:
  // False if it is missing or null.
  explicit operator bool() const { return kind() != Node::kNull; }
  // True for a null too.
  bool written() const { return node_ != nullptr; }

  Node::Kind kind() const { return node_ == nullptr ? Node::kNull : node_->kind; }
  // Its key, or that of the list that it is in.
  std::string_view key() const { return key_; }
  Reading& reading() const { return *reading_; }

  // A map's entry. `key` must outlive the result.
  Field operator[](std::string_view key) const;
  // This if it is there, else `other`.
  Field Or(const Field& other) const { return *this ? *this : other; }
  // A field that is not there, on this one's line.
  Field Nothing() const { return {*reading_, nullptr, key_, line_}; }
  // This, and a fault if it is not there.
  Field Required() const;

  // These give nothing, false or zero for a field that is not there.
  std::vector<Field> Items() const;
  std::vector<Field> Entries() const;
  // A list's items, or else the field itself.
  std::vector<Field> OneOrMore() const;
  // Any scalar's text.
  std::string Text() const;
  bool Flag(bool fallback = false) const;
  int64_t Integer(int64_t min = 0, int64_t max = INT64_MAX) const;
  double Number() const;
  v1::Value Value() const;

  // These need the field to be there.
  // Text that is neither blank nor long, such as a column's name.
  std::string Name() const;
  // One name, or a list of at least one.
  std::vector<std::string> Names() const;
  // A regular expression that the audit can run.
  std::string Regex() const;
  // The position of its text among `choices`.
  size_t Choice(const std::vector<std::string_view>& choices) const;

  // Marks keys as known that say nothing about the data.
  void Ignore(std::initializer_list<std::string_view> keys) const;
  // The entries that nobody has looked for.
  std::vector<Field> Unknown() const;
  // A fault for the first of them. It replaces a fault on a missing key, which it explains.
  void RefuseUnknown() const;
  // The same, but only for one that is nearly a known key: for formats with many keys of no
  // concern.
  void RefuseMisspelt() const;

  // A fault that reads `"KEY" WHY`.
  void Fail(std::string_view why, std::string_view hint = {}) const;
  // A fault in its own words.
  void Complain(std::string_view sentence, std::string_view hint = {}) const;
  // A fault that refuses the file even from within an attempt.
  void Abort(v1::ErrorReason reason, std::string_view sentence, std::string_view hint = {}) const;
  // Counts `bytes` of output against a limit on the file's total. False once it is refused.
  bool Produce(size_t bytes) const;

 private:
  friend class Reading;

  Field(Reading& reading, const Node* node, std::string_view key, int line)
      : reading_(&reading), node_(node), key_(key), line_(line) {}

  std::vector<Field> Children(Node::Kind kind, std::string_view what) const;
  void RefuseKeys(bool only_misspelt) const;

  Reading* reading_;
  const Node* node_;
  std::string_view key_;
  int line_;
};

}  // namespace tollkeeper::contracts
