// Shows the view that the address's fragment names, and keeps it current.

import { h, href, utc } from "./dom.js";
import { overview } from "./overview.js";
import { tableView } from "./table.js";

const REFRESH_MS = 2000;
const PATIENCE_MS = 20000;

const [find, clock, trouble, main] =
  ["find", "clock", "trouble", "view"].map((id) => document.getElementById(id));
const parameters = () => new URLSearchParams(location.hash.slice(1));

let latest = 0;
let timer;
let shown;

async function load(query) {
  const path = `status/${query.has("table") ? "table" : "tables"}?${query}`;
  // The page's own address may hold a token, and fetch() refuses one that does.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => null);
  throw new Error(body?.error?.message ?? `HTTP status ${response.status}`);
}

// Replaces only what differs, so that focus, selection and scrolling outlive a refresh.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const alike = old.hasChildNodes() && old.childNodes.length === fresh.childNodes.length &&
    old.cloneNode().isEqualNode(fresh.cloneNode());
  if (!alike) return old.replaceWith(fresh);
  const children = [...fresh.childNodes];
  [...old.childNodes].forEach((child, i) => patch(child, children[i]));
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const query = parameters();
  try {
    const view = await load(query);
    if (turn !== latest) return;
    const content = h("div", {}, query.has("table") ? tableView(view) : overview(view, query));
    if (shown === `${query}`) patch(main.firstChild, content);
    else main.replaceChildren(content);
    shown = `${query}`;
    document.title = query.has("table") ? `${view.row.table} · Tollkeeper` : "Tollkeeper";
    clock.textContent = `as of ${utc(view.time)} UTC`;
    trouble.hidden = true;
  } catch (error) {
    if (turn !== latest) return;
    if (shown !== `${query}`) {
      main.replaceChildren();
      shown = undefined;
    }
    // An old "ready" must not pass for a current one, so the style sheet greys the view out.
    trouble.textContent = `Not up to date: ${error.message}`;
    trouble.hidden = false;
  }
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

function navigate() {
  find.value = parameters().get("find") ?? "";
  refresh();
}

find.addEventListener("input", () => {
  const change = parameters().has("table") ? "pushState" : "replaceState";
  history[change](null, "", href({ find: find.value }));
  refresh();
});
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", refresh);
navigate();
