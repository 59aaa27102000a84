// CSV files as a table. Types are guessed from the first block and proved by the scan that runs the
// checks, so a well-behaved file is read once.

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/audit/csv/profile.h"
#include "server/audit/csv/scanner.h"
#include "server/audit/formats.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace csv {
namespace {

class CsvTable : public Table {
 public:
  CsvTable(DuckDb& database, Paths files, v1::ReadOptions options, const Workspace& workspace)
      : database_(database),
        files_(std::move(files)),
        options_(std::move(options)),
        state_{workspace} {}

  absl::Status Open();

  Connection& connection() override { return database_; }
  const std::vector<Field>& fields() const override { return fields_; }
  absl::StatusOr<Operand> Read(size_t column, Want want) override;
  absl::StatusOr<Aliases> Expose(const Usage& usage) override;
  std::string Scan(const Aliases& aliases) override { return ScanOf(whole_scan_, aliases); }
  absl::StatusOr<std::string> Select(const Usage& usage) override;
  absl::StatusOr<v1::ColumnType> TypeOf(size_t column) override;
  absl::StatusOr<bool> Holds(size_t column, v1::ColumnType type) override;

  std::string Position() const override { return PositionName(); }
  absl::StatusOr<std::vector<Sample>> Fetch(std::span<const int64_t> positions,
                                            std::span<const size_t> columns) override;
  Zones zones() const override { return {kRowBits, state_.reader->blocks()}; }
  std::string ScanZones(const Aliases& aliases, const std::set<int64_t>& zones) override {
    state_.chosen.assign(zones.begin(), zones.end());
    return ScanOf(partial_scan_, aliases);
  }

  bool settled() const override { return settled_; }
  std::vector<std::string> Guesses() const override { return {guesses_.begin(), guesses_.end()}; }
  bool doubted() const override {
    return !settled_ && (unsure_ || state_.misfit || state_.reader->encoding_failed());
  }
  absl::Status Settle() override;

  absl::Status failure() const override { return state_.reader->failure(); }
  std::vector<std::string> Notes() const override;

 private:
  std::string ScanOf(std::string_view call, const Aliases& aliases) const;
  // The view's name.
  std::string AddView(size_t column, const Reading& reading);
  absl::StatusOr<const Profile*> ProfileOf(size_t column);
  absl::Status ProfileAll(const std::vector<size_t>& columns);
  absl::Status Explain(size_t column, const Misfit& misfit);
  absl::Status ReadDeclared();

  DuckDb& database_;
  const Paths files_;
  const v1::ReadOptions options_;
  ScanState state_;
  std::string whole_scan_;
  std::string partial_scan_;
  std::vector<Field> fields_;
  std::vector<v1::ColumnType> declared_;

  // Until the table is settled, profiles are of the first block.
  bool settled_ = false;
  bool unsure_ = false;
  Block first_block_;
  std::map<size_t, Profile> profiles_;
  std::set<std::string> guesses_;
  std::set<std::pair<size_t, std::string>> notes_;
};

absl::Status CsvTable::Open() {
  const Workspace& workspace = state_.workspace;
  ABSL_ASSIGN_OR_RETURN(state_.reader, Reader::Open(files_, options_, false, workspace));
  ABSL_ASSIGN_OR_RETURN(whole_scan_, AddScanner(database_, state_, /*partial=*/false));
  ABSL_ASSIGN_OR_RETURN(partial_scan_, AddScanner(database_, state_, /*partial=*/true));
  state_.conventions = {.decimal_mark = options_.decimal_mark().c_str()[0],
                        .date_format = options_.date_format(),
                        .delimiter = state_.reader->delimiter()};
  for (const std::string& word : options_.null_words()) {
    state_.conventions.null_words.emplace_back(Trimmed(word));
  }
  for (const std::string& name : state_.reader->names()) fields_.push_back({{name}});
  declared_.resize(fields_.size());
  for (const auto& [name, type] : options_.column_types()) {
    const absl::StatusOr<size_t> column = FindColumn(fields_, name);
    if (!column.ok()) {
      return Error(v1::INVALID_DATA,
                   absl::StrCat("a type is declared, but there is ", column.status().message()));
    }
    declared_[*column] = fields_[*column].type = type;
  }
  if (state_.reader->blocks() <= 1 || !state_.reader->Load(0, first_block_).ok()) return Settle();
  return ReadDeclared();
}

// A declared type is enforced whether or not a check reads the column.
absl::Status CsvTable::ReadDeclared() {
  for (size_t column = 0; column < fields_.size(); ++column) {
    if (WantOf(declared_[column]) <= Want::kText) continue;
    const absl::Status status = Read(column, Want::kAny).status();
    if (settled_ || !IsCheckError(status)) {
      ABSL_RETURN_IF_ERROR(status);
    }
  }
  return absl::OkStatus();
}

absl::Status CsvTable::ProfileAll(const std::vector<size_t>& columns) {
  Reader& reader = *state_.reader;
  const Workspace& workspace = state_.workspace;
  for (const size_t column : columns) profiles_[column] = {};
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  // The reader keeps the earliest failure, which a thread's own may not be.
  InParallel(std::min(workspace.resources.threads, reader.blocks()), [&]() -> absl::Status {
    Block block;
    std::vector<Profile> own(columns.size());
    for (size_t index = next++; index < reader.blocks(); index = next++) {
      ABSL_RETURN_IF_ERROR(reader.Load(index, block));
      for (size_t i = 0; i < columns.size(); ++i) {
        own[i].Add(block, index, columns[i], state_.conventions);
      }
      workspace.control.Advance(static_cast<double>(index) / reader.blocks());
    }
    const std::lock_guard lock(mutex);
    for (size_t i = 0; i < columns.size(); ++i) profiles_[columns[i]].Merge(own[i]);
    return absl::OkStatus();
  }).IgnoreError();
  return reader.failure();
}

absl::Status CsvTable::Settle() {
  if (settled_) return absl::OkStatus();
  std::vector<size_t> columns;
  for (size_t column = 0; column < fields_.size(); ++column) {
    if (profiles_.contains(column) || WantOf(declared_[column]) > Want::kText) {
      columns.push_back(column);
    }
  }
  absl::Status status = ProfileAll(columns);
  if (state_.reader->encoding_failed()) {
    ABSL_ASSIGN_OR_RETURN(auto reader, Reader::Open(files_, options_, true, state_.workspace));
    if (reader->names() != state_.reader->names()) return status;
    state_.reader = std::move(reader);
    status = ProfileAll(columns);
  }
  settled_ = true;
  state_.views.clear();
  guesses_.clear();
  notes_.clear();
  for (size_t column = 0; column < fields_.size(); ++column)
    fields_[column].type = declared_[column];
  ABSL_RETURN_IF_ERROR(status);
  return ReadDeclared();
}

absl::StatusOr<const Profile*> CsvTable::ProfileOf(size_t column) {
  if (!profiles_.contains(column)) {
    if (settled_) {
      ABSL_RETURN_IF_ERROR(ProfileAll({column}));
    } else {
      profiles_[column].Add(first_block_, 0, column, state_.conventions);
    }
  }
  return &profiles_[column];
}

std::string CsvTable::AddView(size_t column, const Reading& reading) {
  const auto found = std::ranges::find_if(state_.views, [&](const View& view) {
    return view.column == column && view.reading == reading;
  });
  const size_t index = found - state_.views.begin();
  if (index == state_.views.size()) state_.views.emplace_back(column, reading);
  return ViewName(index);
}

absl::Status CsvTable::Explain(size_t column, const Misfit& misfit) {
  ABSL_ASSIGN_OR_RETURN(const Reader::Row row, state_.reader->Fetch(misfit.position));
  return Error(v1::INVALID_DATA,
               absl::StrCat(row.file, row.file.empty() ? "" : ": ", "line ", row.line, ": ",
                            state_.workspace.samples ? Quoted(row.values[column]) : "the value",
                            " in column ", Quoted(NameOf(fields_[column])), " ", misfit.why));
}

absl::StatusOr<Operand> CsvTable::Read(size_t column, Want want) {
  const v1::ColumnType declared = declared_[column];
  if (want != Want::kText && !Serves(declared, want)) {
    return Error(v1::INVALID_DATA,
                 absl::StrCat("column ", Quoted(NameOf(fields_[column])), " is declared as ",
                              TypeName(declared), ", which is not what the check needs"));
  }
  ABSL_ASSIGN_OR_RETURN(const Profile* profile, ProfileOf(column));
  const auto choice = profile->Choose(want, declared, settled_, state_.conventions);
  unsure_ |= !choice || !choice->stable;
  if (!choice) return Explain(column, choice.error());
  if (choice->type == v1::COLUMN_TYPE_UNSPECIFIED) {
    AddView(column, choice->reading);
    return Operand{"NULL"};
  }
  if (!choice->note.empty()) notes_.emplace(column, choice->note);
  const Reading& reading = choice->reading;
  const bool text = choice->type == v1::COLUMN_TYPE_TEXT;
  if (!text && declared == v1::COLUMN_TYPE_UNSPECIFIED) fields_[column].type = choice->type;
  Operand operand{AddView(column, reading), choice->type};
  if (!settled_ && (!text || reading.words == Reading::Words::kMisfit)) {
    guesses_.insert(operand.sql);
  }
  return operand;
}

absl::StatusOr<Aliases> CsvTable::Expose(const Usage& usage) {
  // SQL ignores the case of names.
  std::map<std::string, std::pair<size_t, Want>> uses;
  for (const auto& [name, want] : usage.columns) {
    const absl::StatusOr<size_t> column = FindColumn(fields_, name);
    if (ReasonOf(column.status()) == v1::INVALID_SQL) continue;
    ABSL_RETURN_IF_ERROR(column.status());
    auto& use = uses.try_emplace(absl::AsciiStrToLower(name), *column, want).first->second;
    if (use.first != *column) {
      return Error(v1::INVALID_DATA,
                   absl::StrCat("SQL cannot tell apart the columns named ", Quoted(name)));
    }
    use.second = std::max({use.second, want, usage.all_columns ? Want::kAny : want});
  }
  Aliases aliases;
  absl::Status status;
  // Going on after an error makes every column known before the table is settled.
  for (const auto& [name, use] : uses) {
    const absl::StatusOr<Operand> operand = Read(use.first, use.second);
    status.Update(operand.status());
    if (operand.ok()) aliases[name] = operand->sql;
  }
  ABSL_RETURN_IF_ERROR(status);
  return aliases;
}

std::string CsvTable::ScanOf(std::string_view call, const Aliases& aliases) const {
  std::string select = "SELECT *";
  for (const auto& [name, sql] : aliases) {
    absl::StrAppend(&select, ", ", sql, " AS ", database_.dialect().Name(name));
  }
  return absl::StrCat(select, " FROM ", call);
}

absl::StatusOr<std::string> CsvTable::Select(const Usage& usage) {
  ABSL_ASSIGN_OR_RETURN(const Aliases aliases, Expose(usage));
  std::vector<std::string> names(fields_.size());
  for (const auto& [name, want] : usage.columns) {
    if (const auto column = FindColumn(fields_, name); column.ok()) names[*column] = name;
  }
  std::vector<std::string> columns;
  for (size_t column = 0; column < fields_.size(); ++column) {
    std::string name = names[column];
    std::string sql;
    if (!name.empty()) {
      sql = aliases.at(absl::AsciiStrToLower(name));
    } else if (usage.all_columns) {
      ABSL_ASSIGN_OR_RETURN(const Operand operand, Read(column, Want::kAny));
      sql = operand.sql;
    } else {
      sql = AddView(column, {.words = Reading::Words::kText});
    }
    if (name.empty()) name = Trimmed(fields_[column].path[0]);
    // It must not take the place of a column that the SQL names.
    if (name.empty() || (names[column].empty() && aliases.contains(absl::AsciiStrToLower(name)))) {
      absl::StrAppend(&name, "(", column + 1, ")");
    }
    columns.push_back(absl::StrCat(sql, " AS ", database_.dialect().Name(name)));
  }
  return absl::StrCat("SELECT ", absl::StrJoin(columns, ", "), " FROM ", whole_scan_);
}

absl::StatusOr<v1::ColumnType> CsvTable::TypeOf(size_t column) {
  unsure_ = true;
  ABSL_ASSIGN_OR_RETURN(const Operand operand, Read(column, Want::kAny));
  return fields_[column].type = operand.type;
}

absl::StatusOr<bool> CsvTable::Holds(size_t column, v1::ColumnType type) {
  ABSL_ASSIGN_OR_RETURN(const v1::ColumnType own, TypeOf(column));
  if (Fits(own, type)) return true;
  if (declared_[column] != v1::COLUMN_TYPE_UNSPECIFIED) return false;
  ABSL_ASSIGN_OR_RETURN(const Profile* profile, ProfileOf(column));
  return profile->Choose(Want::kAny, type, settled_, state_.conventions).has_value();
}

absl::StatusOr<std::vector<Sample>> CsvTable::Fetch(std::span<const int64_t> positions,
                                                    std::span<const size_t> columns) {
  std::vector<Sample> samples;
  for (const int64_t position : positions) {
    ABSL_ASSIGN_OR_RETURN(const Reader::Row row, state_.reader->Fetch(position));
    Sample& sample = samples.emplace_back();
    sample.set_file(row.file);
    sample.set_line(row.line);
    for (const size_t column : columns) {
      const std::string& value = row.values[column];
      AddCell(sample, NameOf(fields_[column]),
              state_.conventions.IsNull(Trimmed(value)) ? std::nullopt : std::optional(value));
    }
  }
  return samples;
}

std::vector<std::string> CsvTable::Notes() const {
  std::set<std::pair<size_t, std::string>> about = notes_;
  for (const View& view : state_.views) {
    if (!view.has_words) continue;
    about.emplace(view.column,
                  absl::StrCat("has words such as NA or NULL, which were read as ",
                               view.reading.words == Reading::Words::kNull ? "NULL" : "text"));
  }
  std::vector<std::string> notes = state_.reader->Notes();
  for (const auto& [column, note] : about) {
    notes.push_back(absl::StrCat("column ", Quoted(NameOf(fields_[column])), " ", note));
  }
  return notes;
}

}  // namespace
}  // namespace csv

absl::StatusOr<std::unique_ptr<Table>> OpenCsv(DuckDb& database, const Paths& files,
                                               const v1::ReadOptions& options,
                                               const Workspace& workspace) {
  auto table = std::make_unique<csv::CsvTable>(database, files, options, workspace);
  ABSL_RETURN_IF_ERROR(table->Open());
  return table;
}

}  // namespace tollkeeper::audit
