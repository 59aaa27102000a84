#include "server/audit/csv/profile.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/audit/csv/reader.h"

namespace tollkeeper::audit::csv {

using Kind = Reading::Kind;
using Words = Reading::Words;

void Profile::Numbers::Add(const std::optional<Number>& number, int64_t position) {
  if (!number) return misfit.Note(position);
  if (!number->exact || (number->scale > 0 && !fraction && !number->Scaled(0, kWideDigits))) {
    fraction.Note(position);
  }
  whole_digits = std::max(whole_digits, number->whole_digits);
  scale = std::max(scale, number->scale);
  exact &= number->exact;
  fractional |= number->fractional;
  grouped |= number->grouped;
}

void Profile::Numbers::Merge(const Numbers& other) {
  misfit.Note(other.misfit.position);
  fraction.Note(other.fraction.position);
  whole_digits = std::max(whole_digits, other.whole_digits);
  scale = std::max(scale, other.scale);
  exact &= other.exact;
  fractional |= other.fractional;
  grouped |= other.grouped;
}

void Profile::Times::Add(const std::optional<Moment>& moment, int64_t position) {
  if (!moment) return misfit.Note(position);
  if (moment->has_time) time_of_day.Note(position);
  ordered |= moment->ordered;
  truncated |= moment->truncated;
}

void Profile::Times::Merge(const Times& other) {
  misfit.Note(other.misfit.position);
  time_of_day.Note(other.time_of_day.position);
  ordered |= other.ordered;
  truncated |= other.truncated;
}

void Profile::Add(Block& block, size_t index, size_t column, const Conventions& conventions) {
  for (size_t row = 0; row < block.rows(); ++row) {
    const std::string_view text = Trimmed(block.Value(row, column));
    if (conventions.IsNull(text)) continue;
    if (conventions.IsDefaultWord(text)) {
      word_.Note(PositionOf(index, row));
    } else {
      AddValue(text, PositionOf(index, row), conventions);
    }
  }
}

void Profile::AddValue(std::string_view text, int64_t position, const Conventions& conventions) {
  ++values_;
  std::optional<Number> point;
  std::optional<Number> comma;
  if (conventions.decimal_mark != ',') point = ParseNumber(text, '.');
  if (conventions.decimal_mark != '.') {
    comma = point && !point->fractional && !point->grouped ? point : ParseNumber(text, ',');
  }
  point_.Add(point, position);
  comma_.Add(comma, position);
  if (point || comma) {
    ++numbers_;
    leading_zero_ |= (point ? point : comma)->leading_zero;
    if (point && comma && point->scale != comma->scale) two_numbers_.Note(position);
  }

  std::optional<Moment> day_first;
  std::optional<Moment> month_first;
  if (!(point || comma) || !conventions.date_format.empty()) {
    day_first = conventions.ParseTime(text, DateOrder::kDayFirst);
    month_first = day_first && !day_first->ordered
                      ? day_first
                      : conventions.ParseTime(text, DateOrder::kMonthFirst);
  }
  day_first_.Add(day_first, position);
  month_first_.Add(month_first, position);
  if (day_first || month_first) ++times_;
  if (day_first && month_first && day_first->micros != month_first->micros) {
    two_dates_.Note(position);
  }

  if (!not_true_or_false_ && !ParseBoolean(text, false)) not_true_or_false_.Note(position);
  if (!not_boolean_ && !ParseBoolean(text, true)) not_boolean_.Note(position);
}

void Profile::Merge(const Profile& other) {
  values_ += other.values_;
  numbers_ += other.numbers_;
  times_ += other.times_;
  leading_zero_ |= other.leading_zero_;
  point_.Merge(other.point_);
  comma_.Merge(other.comma_);
  day_first_.Merge(other.day_first_);
  month_first_.Merge(other.month_first_);
  for (First Profile::* first : {&Profile::word_, &Profile::two_numbers_, &Profile::two_dates_,
                                 &Profile::not_true_or_false_, &Profile::not_boolean_}) {
    (this->*first).Note((other.*first).position);
  }
}

Choice Profile::AsText(bool complete) const {
  Choice choice{.reading = {.words = Words::kText}, .type = v1::COLUMN_TYPE_TEXT};
  if (!AllNumbers() && !AllTimes()) return choice;
  // Whether NA is NULL depends on every other value, which reading text does not look at.
  choice.reading.words = complete ? Words::kNull : Words::kMisfit;
  choice.stable = !word_;
  return choice;
}

std::expected<Choice, Misfit> Profile::AsNumber(bool integer,
                                                const Conventions& conventions) const {
  if (!AllNumbers()) {
    const int64_t last = std::max(point_.misfit.position, comma_.misfit.position);
    return std::unexpected(Misfit{last, numbers_ == values_
                                            ? "has another decimal mark than the numbers above it"
                                            : "is not a number"});
  }
  const bool either = !point_.misfit && !comma_.misfit;
  // 1.234 is a plain decimal, except in the kind of file that comes with decimal commas.
  if (either && two_numbers_ && (comma_.scale > 0 || conventions.delimiter == ';')) {
    return std::unexpected(Misfit{two_numbers_.position,
                                  "could have a decimal mark or a thousands mark; declare the "
                                  "decimal mark"});
  }
  const Numbers& numbers = point_.misfit ? comma_ : point_;
  if (integer && numbers.fraction) {
    return std::unexpected(Misfit{numbers.fraction.position, "is not an integer"});
  }
  Choice choice;
  Reading& reading = choice.reading;
  const bool whole = integer || !numbers.fractional;
  choice.type = whole ? v1::COLUMN_TYPE_INTEGER : v1::COLUMN_TYPE_NUMBER;
  reading.scale = whole ? 0 : numbers.scale;
  reading.grouped = numbers.grouped;
  reading.lenient = true;
  if (numbers.fractional || numbers.grouped) reading.mark = point_.misfit ? ',' : '.';
  const int digits = numbers.whole_digits + reading.scale;
  reading.kind = !numbers.exact || digits > kWideDigits ? Kind::kDouble
                 : digits > kNarrowDigits               ? Kind::kWide
                 : whole                                ? Kind::kInteger
                                                        : Kind::kDecimal;
  choice.stable = reading.mark == '\0' || (!either && (integer || reading.scale > 0));
  if (reading.kind == Kind::kDouble) {
    choice.note = "has numbers beyond 38 digits, so it was read as floating point";
  } else if (conventions.decimal_mark == '\0' &&
             (reading.mark == ',' || reading.grouped || (either && two_numbers_))) {
    choice.note = absl::StrCat("was read with a decimal ", reading.mark == ',' ? "comma" : "point",
                               reading.grouped ? " and thousands marks" : "");
  }
  return choice;
}

std::expected<Choice, Misfit> Profile::AsTime(bool date, const Conventions& conventions) const {
  if (!AllTimes()) {
    const int64_t last = std::max(day_first_.misfit.position, month_first_.misfit.position);
    return std::unexpected(
        Misfit{last, !conventions.date_format.empty() ? "does not match the declared date format"
                     : times_ == values_ ? "has day and month in another order than the dates above"
                                         : "is not a date; if it is one, declare the date format"});
  }
  const bool either = !day_first_.misfit && !month_first_.misfit;
  if (either && two_dates_) {
    return std::unexpected(Misfit{
        two_dates_.position, "could have the day or the month first; declare the date format"});
  }
  const Times& times = day_first_.misfit ? month_first_ : day_first_;
  if (date && times.time_of_day) {
    return std::unexpected(Misfit{times.time_of_day.position, "is not a date alone"});
  }
  Choice choice;
  choice.type = times.time_of_day ? v1::COLUMN_TYPE_TIMESTAMP : v1::COLUMN_TYPE_DATE;
  choice.reading.kind = times.time_of_day ? Kind::kTimestamp : Kind::kDate;
  choice.reading.truncated = times.truncated;
  if (times.truncated) choice.note = "was read to the microsecond";
  if (times.ordered) {
    choice.reading.order = day_first_.misfit ? DateOrder::kMonthFirst : DateOrder::kDayFirst;
    choice.stable = !either;
    choice.note = absl::StrCat("was read with the ", day_first_.misfit ? "month" : "day", " first");
  }
  return choice;
}

std::expected<Choice, Misfit> Profile::AsBoolean() const {
  if (not_boolean_) return std::unexpected(Misfit{not_boolean_.position, "is not true or false"});
  return Choice{{.kind = Kind::kBoolean, .lenient = true}, v1::COLUMN_TYPE_BOOLEAN};
}

std::expected<Choice, Misfit> Profile::AsDeclared(v1::ColumnType type,
                                                  const Conventions& conventions) const {
  switch (type) {
    case v1::COLUMN_TYPE_INTEGER:
    case v1::COLUMN_TYPE_NUMBER:
      return AsNumber(type == v1::COLUMN_TYPE_INTEGER, conventions);
    case v1::COLUMN_TYPE_DATE:
    case v1::COLUMN_TYPE_TIMESTAMP:
      return AsTime(type == v1::COLUMN_TYPE_DATE, conventions);
    case v1::COLUMN_TYPE_BOOLEAN:
      return AsBoolean();
    default:
      return Choice{{.words = Words::kText}, v1::COLUMN_TYPE_TEXT};
  }
}

std::expected<Choice, Misfit> Profile::AsItself(bool ordered, bool complete,
                                                const Conventions& conventions) const {
  if (values_ == 0) return Choice{.stable = false};
  if (!not_true_or_false_ && !word_) {
    return Choice{{.kind = Kind::kBoolean, .words = Words::kMisfit}, v1::COLUMN_TYPE_BOOLEAN};
  }
  // Codes such as 042 are no numbers until something treats them as such.
  const bool numeric = ordered ? numbers_ * 2 >= values_ : AllNumbers() && !leading_zero_;
  const bool temporal = ordered ? times_ * 2 >= values_ : AllTimes();
  if (temporal || numeric) {
    auto choice =
        temporal && times_ >= numbers_ ? AsTime(false, conventions) : AsNumber(false, conventions);
    if (choice && !ordered) choice->reading.lenient = false;
    if (choice || ordered) return choice;
  }
  Choice text = AsText(complete);
  text.stable &= !ordered && !temporal && !numeric;
  return text;
}

std::expected<Choice, Misfit> Profile::Choose(Want want, v1::ColumnType declared, bool complete,
                                              const Conventions& conventions) const {
  std::expected<Choice, Misfit> choice;
  if (declared != v1::COLUMN_TYPE_UNSPECIFIED) {
    choice = AsDeclared(declared, conventions);
    if (choice) choice->type = declared == v1::COLUMN_TYPE_OTHER ? v1::COLUMN_TYPE_TEXT : declared;
    if (choice && (want == Want::kText || want == Want::kPresence)) {
      choice = Choice{{.words = choice->reading.words}, v1::COLUMN_TYPE_TEXT};
    }
  } else if (want == Want::kNumber) {
    choice = AsNumber(false, conventions);
  } else if (want == Want::kTime) {
    choice = AsTime(false, conventions);
  } else if (want == Want::kBoolean) {
    choice = AsBoolean();
  } else if (want == Want::kAny || want == Want::kOrdered) {
    choice = AsItself(want == Want::kOrdered, complete, conventions);
  } else {
    choice = AsText(complete);
  }
  if (choice && want == Want::kPresence) choice->reading.kind = Kind::kPresence;
  return choice;
}

}  // namespace tollkeeper::audit::csv
