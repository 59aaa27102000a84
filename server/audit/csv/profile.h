// What a column's values admit, and the reading that follows from it.
#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

#include "server/audit/csv/reading.h"
#include "server/audit/want.h"
#include "tollkeeper/v1/data.pb.h"

namespace tollkeeper::audit::csv {

// The position of the first row of some kind.
struct First {
  int64_t position = INT64_MAX;

  explicit operator bool() const { return position != INT64_MAX; }
  void Note(int64_t at) { position = std::min(position, at); }
};

struct Choice {
  Reading reading;
  // COLUMN_TYPE_UNSPECIFIED for a column of NULLs.
  v1::ColumnType type = v1::COLUMN_TYPE_UNSPECIFIED;
  // Later rows cannot change the choice without failing to fit the reading.
  bool stable = true;
  // What was assumed, to follow the column's name.
  std::string note;
};

// A value that stands in the way, and the rest of a sentence about it.
struct Misfit {
  int64_t position;
  std::string why;
};

class Profile {
 public:
  // Adds a column of block `index`.
  void Add(Block& block, size_t index, size_t column, const Conventions& conventions);
  void Merge(const Profile& other);

  // `declared` is the column's declared type, if any. `complete` says that every row was added.
  std::expected<Choice, Misfit> Choose(Want want, v1::ColumnType declared, bool complete,
                                       const Conventions& conventions) const;

 private:
  // The column as numbers with one decimal mark.
  struct Numbers {
    First misfit;
    First fraction;
    int whole_digits = 0;
    int scale = 0;
    bool exact = true;
    bool fractional = false;
    bool grouped = false;

    void Add(const std::optional<Number>& number, int64_t position);
    void Merge(const Numbers& other);
  };

  // The column as dates in one order.
  struct Times {
    First misfit;
    First time_of_day;
    bool ordered = false;
    bool truncated = false;

    void Add(const std::optional<Moment>& moment, int64_t position);
    void Merge(const Times& other);
  };

  bool AllNumbers() const { return !point_.misfit || !comma_.misfit; }
  bool AllTimes() const { return !day_first_.misfit || !month_first_.misfit; }

  void AddValue(std::string_view text, int64_t position, const Conventions& conventions);
  Choice AsText(bool complete) const;
  std::expected<Choice, Misfit> AsNumber(bool integer, const Conventions& conventions) const;
  std::expected<Choice, Misfit> AsTime(bool date, const Conventions& conventions) const;
  std::expected<Choice, Misfit> AsBoolean() const;
  std::expected<Choice, Misfit> AsDeclared(v1::ColumnType type,
                                           const Conventions& conventions) const;
  std::expected<Choice, Misfit> AsItself(bool ordered, bool complete,
                                         const Conventions& conventions) const;

  // Those that are neither NULL nor NA and the like.
  int64_t values_ = 0;
  int64_t numbers_ = 0;
  int64_t times_ = 0;
  First word_;
  Numbers point_;
  Numbers comma_;
  // Both marks fit this value, with different results.
  First two_numbers_;
  bool leading_zero_ = false;
  Times day_first_;
  Times month_first_;
  First two_dates_;
  First not_true_or_false_;
  First not_boolean_;
};

}  // namespace tollkeeper::audit::csv
