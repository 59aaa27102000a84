// The grid of tables by partitions, worst first, and who is waiting.

import {
  CONDITIONS, badge, cell, count, describe, entries, h, href, note, number, section, span,
  tableLink, waits,
} from "./dom.js";

// As many as the daemon sends.
const COLUMNS = 14;
const ROWS = 100;

const keysOf = (context) => entries(context).map(([key]) => key).join("=");

// The latest partitions on the page for each set of keys, so that a missing day shows as a gap.
function columnsByKeys(rows) {
  const groups = new Map();
  for (const { context } of rows.flatMap((row) => row.cells)) {
    const keys = keysOf(context);
    groups.set(keys, (groups.get(keys) ?? new Set()).add(describe(context)));
  }
  return new Map([...groups].map(([keys, names]) => [keys, [...names].sort().slice(-COLUMNS)]));
}

function cells(row, groups) {
  const own = new Map(row.cells.map((each) => [describe(each.context), each]));
  let columns = groups.get(keysOf(row.cells.at(-1)?.context ?? {})) ?? [];
  const lost = row.cells.filter((each) => !columns.includes(describe(each.context)));
  // A row keeps its own columns rather than lose most of its cells, or one that needs attention.
  if (lost.length > row.cells.length / 2 || lost.some((each) => each.condition !== "READY")) {
    columns = [...own.keys()];
  }
  return [...Array(COLUMNS - columns.length).fill(null), ...columns].map((name) => {
    if (own.has(name)) return cell(row.table, own.get(name));
    return h("span", name === null ? {} : { class: "cell gap", title: `${name}: never started` });
  });
}

function grid({ rows, time }) {
  const groups = columnsByKeys(rows);
  const late = ({ deadline }) =>
    Date.parse(deadline) < Date.parse(time) && badge("OVERDUE", `${span(deadline, time)} overdue`);
  const line = (row) =>
    h("div", { class: "row" },
      h("div", { class: "name" }, tableLink(row.table), late(row)), cells(row, groups));
  return h("div", { class: "scroll" }, rows.map(line));
}

export function overview(view, parameters) {
  const { find = "", condition = "", page = 0 } = Object.fromEntries(parameters);
  const chip = (name, text) =>
    h("a", {
      class: `chip ${name}`,
      href: href({ find, condition: name }),
      "aria-current": name === condition,
    }, text);
  const total = Object.values(view.counts).reduce((sum, n) => sum + n, 0);
  const chips = Object.entries(CONDITIONS)
    .filter(([name]) => view.counts[name])
    .map(([name, { label, mark }]) => {
      const text = name === "READY" ? "with no fault" : label;
      return chip(name, `${mark} ${number(view.counts[name])} ${text}`);
    });

  const first = page * ROWS;
  const last = first + view.rows.length;
  const turn = (by, text) => h("a", { href: href({ find, condition, page: +page + by }) }, text);
  const pager = h("p", { class: "pager" },
    page > 0 && turn(-1, "Previous"),
    view.rows.length > 0 && view.matches > ROWS &&
      h("span", {}, `${number(first + 1)} to ${number(last)} of ${number(view.matches)}`),
    first + ROWS < view.matches && turn(1, "Next"));

  const more = view.awaited_signals - view.waits.length;
  const nothing = find || total ? "No table matches." : "No table has been written yet.";
  return [
    h("nav", {}, chip("", count(total, "table")), chips),
    view.waits.length > 0 && section("Waiting at this daemon",
      waits(view.waits), more > 0 && note(`And for ${count(more, "more signal")}.`)),
    section("Tables, worst first", view.rows.length ? grid(view) : note(nothing), pager),
  ];
}
