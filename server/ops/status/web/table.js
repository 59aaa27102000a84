// One table: its partitions, what is wrong with one of them, its neighbours and its history.

import {
  badge, cell, count, describe, h, note, number, section, signalLink, span, svg, table, tableHref,
  tableLink, utc, waits, words,
} from "./dom.js";

// The colour of each outcome that needs attention, worst first.
const OUTCOMES = { OUTCOME_ERROR: "FAILED", OUTCOME_FAILED: "FAILED", OUTCOME_WARNED: "DEGRADED" };

// A whole table is never called ready: the partition that matters may not have been started.
const trouble = ({ condition }) => condition !== "READY" && badge(condition);

function step({ signal, depth, root_cause }) {
  const state = signal.ready ? badge("READY") : badge("MISSING", "not ready");
  const text = signal.ready ? signal.stale_details : signal.explanation;
  const item = h("li", {},
    depth > 0 && "↳ ", root_cause ? badge("FAILED", "root cause") : state, " ",
    signalLink(signal), " ", text || (signal.raise_time && `since ${utc(signal.raise_time)} UTC`));
  item.style.marginLeft = `${Math.min(depth, 12) * 1.4}em`;
  return item;
}

function samples(rows) {
  const located = rows.some((row) => row.line !== "0");
  const value = (each) => each.value ?? h("i", { class: "null" }, "NULL");
  const place = (row) => [row.file, row.line].filter(Boolean).join(":");
  return table(
    [...(located ? ["line"] : []), ...rows[0].cells.map((each) => each.column)],
    rows.map((row) => [...(located ? [place(row)] : []), ...row.cells.map(value)]));
}

function audit(past) {
  if (!past) return note("No audit of this partition is on record.");
  const { results, unchecked } = past.report;
  const shown = Object.keys(OUTCOMES).flatMap((name) => results.filter((r) => r.outcome === name));
  const passed = results.filter((result) => result.outcome === "OUTCOME_PASSED").length;
  const summary =
    unchecked ? "no checks were run" : `${passed} of ${count(results.length, "check")} passed`;
  return [
    note(`${utc(past.time)} UTC: ${summary}`),
    shown.map((result) =>
      h("div", { class: "check" },
        badge(OUTCOMES[result.outcome], words(result.outcome, "OUTCOME_")), " ",
        h("code", {}, result.name), " ", result.details,
        result.samples.length > 0 && samples(result.samples))),
  ];
}

function rowCounts(newestFirst) {
  if (!newestFirst.length) return note("No publish has had its rows counted.");
  const publishes = newestFirst.toReversed();
  const most = Math.max(...publishes.map((publish) => Number(publish.rows)));
  const bar = ({ rows, context, time }, x) => {
    const height = Math.max(1, (100 * rows) / (most || 1));
    return svg("rect", { x: x + 0.1, y: 100 - height, width: 0.8, height },
      svg("title", {}, `${count(rows, "row")} at ${utc(time)} UTC ${describe(context)}`));
  };
  const viewBox = `0 0 ${Math.max(publishes.length, 14)} 100`;
  return [
    note(`Latest ${number(newestFirst[0].rows)}, highest ${number(most)}`),
    svg("svg", { class: "chart", viewBox, preserveAspectRatio: "none" }, publishes.map(bar)),
    note(`${utc(publishes[0].time)} to ${utc(newestFirst[0].time)} UTC`),
  ];
}

function neighbours(title, rows) {
  const item = (row) => h("li", {}, tableLink(row.table), " ", trouble(row));
  return section(title, rows.length ? h("ul", {}, rows.map(item)) : note("None."));
}

function outcome(session) {
  if (session.state === "STATE_PUBLISHED") {
    return session.report?.passed === false ? badge("DEGRADED") : badge("READY", "published");
  }
  if (session.state !== "STATE_ROLLED_BACK") {
    return badge("WRITING", words(session.state, "STATE_"));
  }
  const reason = words(session.rollback_reason, "ROLLBACK_REASON_");
  return reason === "requested" ? badge("MISSING", "rolled back") : badge("FAILED", reason);
}

function history(sessions, now) {
  if (!sessions.length) return note("No session is on record.");
  return table(
    ["Opened (UTC)", "Partition", "Outcome", "Took", "Rows", "Owner", "Details", "Session"],
    sessions.map((session) => [
      utc(session.open_time),
      h("a", { href: tableHref(session.table, session.context) },
        describe(session.context) || "all"),
      outcome(session),
      span(session.open_time, session.end_time ?? now),
      session.report?.counted && number(session.report.row_count),
      session.owner,
      session.rollback_details,
      h("code", {}, session.id),
    ]));
}

function deadline({ deadline }, now) {
  if (!deadline) return null;
  return note(Date.parse(deadline) < Date.parse(now)
    ? `Its contract's freshness ran out ${span(deadline, now)} ago, at ${utc(deadline)} UTC.`
    : `Its contract wants another publish by ${utc(deadline)} UTC.`);
}

export function tableView(view) {
  const { row, explanation: { steps } } = view;
  const partition = describe(steps[0].signal.context);
  const older = row.partitions - row.cells.length;
  return [
    h("h1", {}, h("bdi", {}, row.table), " ", trouble(row)),
    deadline(row, view.time),
    row.cells.length > 0 && section("Partitions",
      h("div", { class: "cells" },
        row.cells.map((each) => cell(row.table, each, describe(each.context) === partition))),
      older > 0 && note(`Not shown: ${count(older, "earlier partition")}.`)),
    section(partition ? ["Readiness of ", h("bdi", {}, partition)] : "Readiness",
      h("ul", { class: "steps" }, steps.map(step))),
    section("Latest audit", audit(view.audit)),
    view.waits.length > 0 && section("Waiting at this daemon", waits(view.waits)),
    h("div", { class: "columns" },
      section("Rows in each publish", rowCounts(view.publishes)),
      neighbours("Upstream", view.upstream),
      neighbours("Downstream", view.downstream)),
    section("History", history(view.sessions, view.time)),
  ];
}
