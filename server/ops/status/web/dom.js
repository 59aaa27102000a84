// Pieces that both views use. A string only ever becomes a text node or an attribute's value.

// Worst first. The marks tell conditions apart without colour.
export const CONDITIONS = {
  FAILED: { label: "failed", mark: "✕" },
  OVERDUE: { label: "overdue", mark: "◷" },
  DEGRADED: { label: "degraded", mark: "!" },
  RERUN_FAILED: { label: "ready, re-run failed", mark: "↻" },
  MISSING: { label: "withdrawn or abandoned", mark: "–" },
  STALE: { label: "ready, stale", mark: "~" },
  WRITING: { label: "being written", mark: "…" },
  READY: { label: "ready", mark: "" },
  EMPTY: { label: "no data", mark: "·" },
};

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const h = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const section = (title, ...children) => h("section", {}, h("h2", {}, title), children);

export const note = (...text) => h("p", { class: "note" }, text);

export function table(headings, rows) {
  const line = (tag, cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  const body = h("tbody", {}, rows.map((row) => line("td", row)));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, line("th", headings)), body));
}

export const number = (value) => Number(value).toLocaleString("en");

export const count = (n, noun) => `${number(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;

export const utc = (time) => (time ? time.slice(0, 19).replace("T", " ") : "");

export function span(from, to) {
  const seconds = (Date.parse(to) - Date.parse(from)) / 1000;
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

// OUTCOME_FAILED becomes "failed".
export const words = (name, prefix) => name.slice(prefix.length).replaceAll("_", " ").toLowerCase();

export const entries = (context) => Object.entries(context).sort(([a], [b]) => (a < b ? -1 : 1));

export const describe = (context) => entries(context).map((entry) => entry.join("=")).join(", ");

export const href = (parameters) => `#${new URLSearchParams(parameters)}`;

export function tableHref(name, context) {
  const partition = entries(context ?? {}).map(([key, value]) => [`ctx.${key}`, value]);
  return href([["table", name], ...(context ? [["exact", ""]] : []), ...partition]);
}

export const tableLink = (name) => h("a", { href: tableHref(name) }, h("bdi", {}, name));

export function signalLink({ table, context }) {
  return h("a", { href: tableHref(table, context) },
    h("bdi", {}, table), " ", h("bdi", { class: "note" }, describe(context)));
}

export const badge = (condition, text = CONDITIONS[condition].label) =>
  h("span", { class: `badge ${condition}` }, text);

export function cell(name, { context, condition }, selected = false) {
  const { label, mark } = CONDITIONS[condition];
  const values = entries(context).map(([, value]) => value.replace(/^\d{4}-(?=\d\d-\d\d)/, ""));
  const title = `${describe(context) || "whole table"}: ${label}`;
  return h("a",
    { class: `cell ${condition}`, href: tableHref(name, context), title, "aria-current": selected },
    `${mark} ${values.join(" ") || "all"}`);
}

export function waits(list) {
  const cause = (signal) =>
    h("div", {}, badge("FAILED", "root cause"), " ", signalLink(signal), " ", signal.explanation);
  const why = ({ signal, root_causes }) => {
    if (signal.ready) return "It is ready. They want a newer signal, or another table as well.";
    return root_causes.length ? root_causes.slice(0, 3).map(cause) : signal.explanation;
  };
  return table(["Callers", "Waiting for", "Held up by"],
    list.map((wait) => [number(wait.waiters), signalLink(wait.signal), why(wait)]));
}
