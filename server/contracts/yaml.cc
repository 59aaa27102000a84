#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <span>
#include <sstream>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "server/contracts/node.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::contracts {
namespace {

// What the tree may take in memory. A few lines of aliases can stand for gigabytes.
constexpr size_t kMaxTreeBytes = 64 << 20;
// The library holds back all that is within brackets, at some 250 bytes a token.
constexpr std::streamoff kMaxReadAhead = 512 << 10;
// Empty documents are harmless, but on some faulty text the library yields them without end.
constexpr int kMaxDocuments = 8;

// Throwing is the only way to stop the library's parser.
struct Refusal {
  v1::ErrorReason reason;
  int line;
  std::string message;
  std::string hint;
};

// The text. It is refused if the library reads too far without yielding a node.
class Input : public std::stringbuf {
 public:
  using std::stringbuf::stringbuf;

  void Yielded() { ahead_ = 0; }

 private:
  std::streamsize xsgetn(char* out, std::streamsize count) override {
    ahead_ += count;
    if (ahead_ > kMaxReadAhead) {
      throw Refusal{v1::LIMIT_EXCEEDED, 1 + static_cast<int>(std::count(eback(), gptr(), '\n')),
                    absl::StrCat("one value or pair of brackets holds more than ",
                                 kMaxReadAhead >> 10, " KiB")};
    }
    return std::stringbuf::xsgetn(out, count);
  }

  std::streamoff ahead_ = 0;
};

Node::Kind KindOfPlain(std::string_view text) {
  static const LazyRE2 kBoolean = {"true|True|TRUE|false|False|FALSE"};
  // With a leading zero it is a code, and stays text.
  static const LazyRE2 kInteger = {"[-+]?(0|[1-9][0-9]*)"};
  static const LazyRE2 kNumber = {R"([-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?)"};
  if (RE2::FullMatch(text, *kBoolean)) return Node::kBoolean;
  if (RE2::FullMatch(text, *kInteger)) return Node::kInteger;
  return RE2::FullMatch(text, *kNumber) ? Node::kNumber : Node::kText;
}

// Turns a map's children from key, value, key, value into entries, and applies `<<`.
void PairUp(Node& map) {
  std::vector<Node> entries;
  std::vector<Node> merged;
  absl::flat_hash_set<std::string> keys;
  for (size_t i = 0; i + 1 < map.children.size(); i += 2) {
    const Node& key = map.children[i];
    Node& value = map.children[i + 1];
    if (key.kind == Node::kList || key.kind == Node::kMap) {
      throw Refusal{v1::INVALID_CONTRACT, key.line, "a key must be text",
                    "if this is Jinja, put it in quotes"};
    }
    if (key.text == "<<") {
      for (Node& base : value.kind == Node::kList ? value.children : std::span(&value, 1)) {
        if (base.kind != Node::kMap) throw Refusal{v1::INVALID_CONTRACT, key.line, "<< takes maps"};
        std::ranges::move(base.children, std::back_inserter(merged));
      }
    } else if (keys.insert(key.text).second) {
      value.key = key.text;
      value.line = key.line;
      entries.push_back(std::move(value));
    } else {
      throw Refusal{v1::INVALID_CONTRACT, key.line, absl::StrCat(Quoted(key.text), " is repeated"),
                    "join the two, since one would hide the other"};
    }
  }
  for (Node& entry : merged) {
    if (keys.insert(entry.key).second) entries.push_back(std::move(entry));
  }
  map.children = std::move(entries);
}

class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(Input& input) : input_(input) {}

  Node TakeRoot() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { anchors_.clear(); }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Open(Node::kNull, mark, anchor);
    Close();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (!IsUtf8(value)) {
      throw Refusal{v1::INVALID_CONTRACT, mark.line + 1, "an escape here does not give UTF-8",
                    "write the character itself, or as \\u00A0"};
    }
    Open(tag == "?" ? KindOfPlain(value) : Node::kText, mark, anchor, value);
    Close();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw Refusal{v1::INVALID_CONTRACT, mark.line + 1, "an alias stands inside its own anchor"};
    }
    Spend(found->second.bytes, found->second.height, mark.line + 1);
    Attach(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(Node::kList, mark, anchor);
  }
  void OnSequenceEnd() override { Close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(Node::kMap, mark, anchor);
  }
  void OnMapEnd() override {
    PairUp(open_.back().node);
    Close();
  }

 private:
  struct Subtree {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    size_t bytes = 0;
    size_t height = 1;
  };

  // Accounts for a subtree that is about to be made at the current depth.
  void Spend(size_t bytes, size_t height, int line) {
    input_.Yielded();
    spent_ += bytes;
    if (spent_ > kMaxTreeBytes) {
      throw Refusal{v1::LIMIT_EXCEEDED, line, "the file is too large once its aliases are expanded",
                    "split it, or use fewer aliases within aliases"};
    }
    if (open_.size() + height > kMaxDepth) {
      throw Refusal{v1::LIMIT_EXCEEDED, line, "this is nested too deeply"};
    }
  }

  void Open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor,
            const std::string& text = {}) {
    const size_t bytes = sizeof(Node) + text.size();
    Spend(bytes, 1, mark.line + 1);
    open_.push_back({{.kind = kind, .line = mark.line + 1, .text = text}, anchor, bytes});
  }

  void Close() {
    Subtree done = std::move(open_.back());
    open_.pop_back();
    if (done.anchor != YAML::NullAnchor) {
      Spend(done.bytes, done.height, done.node.line);
      anchors_[done.anchor] = done;
    }
    Attach(std::move(done));
  }

  void Attach(Subtree child) {
    if (!open_.empty()) {
      Subtree& parent = open_.back();
      parent.bytes += child.bytes;
      parent.height = std::max(parent.height, child.height + 1);
      parent.node.children.push_back(std::move(child.node));
    } else if (root_.kind == Node::kNull) {
      root_ = std::move(child.node);
    } else if (child.node.kind != Node::kNull) {
      throw Refusal{v1::INVALID_CONTRACT, child.node.line, "a second YAML document starts here",
                    "check the indentation, or give each document its own file"};
    }
  }

  Input& input_;
  Node root_;
  std::vector<Subtree> open_;
  absl::flat_hash_map<YAML::anchor_t, Subtree> anchors_;
  size_t spent_ = 0;
};

}  // namespace

absl::StatusOr<Node> ParseYaml(std::string_view text, std::string_view file) {
  // Without an end marker, the library lets an unclosed quote swallow the rest of the file.
  Input input(absl::StrCat(text, text.ends_with('\n') ? "" : "\n", "...\n"));
  std::istream in(&input);
  TreeBuilder builder(input);
  try {
    YAML::Parser parser(in);
    for (int documents = 0; documents < kMaxDocuments; ++documents) {
      if (!parser.HandleNextDocument(builder)) return builder.TakeRoot();
    }
    return Error(v1::INVALID_CONTRACT, absl::StrCat(file, ": not YAML: it is not one document"));
  } catch (const Refusal& refusal) {
    return Error(refusal.reason, absl::StrCat(file, ":", refusal.line, ": ", refusal.message),
                 refusal.hint);
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR) {
      return Error(v1::INVALID_CONTRACT, absl::StrCat(file, ": not YAML: a quote is never closed"));
    }
    return Error(v1::INVALID_CONTRACT,
                 absl::StrCat(file, ":", error.mark.line + 1, ": not YAML: ", AsUtf8(error.msg)));
  }
}

}  // namespace tollkeeper::contracts
