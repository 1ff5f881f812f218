// The list. Only the rows in sight exist as elements, so its cost does not grow with the number of sessions.
import { root } from "./api.js";
import { $, element, externalLink, setText } from "./dom.js";
import { compact, count, reasonOf, showPhase, timeElement } from "./format.js";
import { allRows, groups } from "./sessions.js";

const spareRows = 8;
const everyOpen = { id: "open", label: "All open" };
const tabs = new Map();
const drawn = new Map();

let tab = everyOpen.id;
let shown = [];
let selected = null;
let scrolled = 0;
let loaded = false;
let stale = true;
let frame = 0;

const inTab = (row, id) => (id === everyOpen.id ? row.group !== "closed" : row.group === id);
const rowHeight = () => parseFloat(getComputedStyle($("rows")).getPropertyValue("--row"));

export function refreshList() {
  loaded = stale = true;
  schedule();
}

function schedule() {
  frame ||= requestAnimationFrame(draw);
}

function draw() {
  cancelAnimationFrame(frame);
  frame = 0;
  if ($("list").hidden || !loaded) return;
  if (stale) select();
  stale = false;
  drawRows();
}

function select() {
  const terms = $("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = allRows();
  const matching = rows.filter((row) => terms.every((term) => row.text.includes(term)));
  shown = matching.filter((row) => inTab(row, tab));
  for (const [id, button] of tabs) {
    const total = matching.reduce((sum, row) => sum + inTab(row, id), 0);
    setText(button.lastChild, count(total));
    button.dataset.any = total > 0;
    button.setAttribute("aria-pressed", id === tab);
  }
  $("table").setAttribute("aria-rowcount", shown.length + 1);
  $("table").hidden = shown.length === 0;
  $("empty").hidden = rows.length > 0;
  $("no-match").hidden = rows.length === 0 || shown.length > 0;
  if (!$("no-match").hidden) explainNoMatch(matching);
}

function explainNoMatch(matching) {
  const open = matching.filter((row) => inTab(row, everyOpen.id)).length;
  const [text, offer, next] =
    matching.length === 0 ? [`No session matches “${$("filter").value.trim()}”`, "Clear the filter", () => setFilter("", tab)]
    : open === 0 ? ["Only closed sessions are left", `Show ${count(matching.length)} closed`, () => setFilter($("filter").value, "closed")]
    : [tab === "attention" ? "Nothing needs you" : "Nothing here", `Show ${count(open)} open`, () => setFilter($("filter").value, everyOpen.id)];
  setText($("no-match-text"), text);
  setText($("widen"), offer);
  $("widen").onclick = next;
}

function drawRows() {
  const body = $("rows");
  const height = rowHeight();
  body.style.height = `${shown.length * height}px`;
  const first = Math.max(Math.floor(-body.getBoundingClientRect().top / height) - spareRows, 0);
  const inSight = shown.slice(first, first + Math.ceil(innerHeight / height) + 2 * spareRows);
  const names = new Set(inSight.map((row) => row.name));
  for (const [name, { node }] of drawn) {
    if (names.has(name)) continue;
    node.remove();
    drawn.delete(name);
  }
  let next = body.firstChild;
  inSight.forEach((row, i) => {
    const node = nodeFor(row);
    node.style.top = `${(first + i) * height}px`;
    node.setAttribute("aria-rowindex", first + i + 2);
    // Moving the row that has the focus would drop it, so the others move around that one.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else body.insertBefore(node, next);
  });
}

function nodeFor(row) {
  const view = drawn.get(row.name) ?? newRow(row.name);
  drawn.set(row.name, view);
  if (view.row === row) return view.node;
  const [phase, session, item, queue, restarts, tokens, active] = view.node.children;
  view.node.classList.toggle("attention", row.group === "attention");
  showPhase(phase.firstChild, row.phase);
  setText(session.lastChild, reasonOf(row));
  session.firstChild.title = reasonOf(row);
  if (view.row?.itemURL !== row.itemURL) item.replaceChildren(externalLink(row.itemURL, row.item ?? ""));
  setText(queue, row.queued ? count(row.queued) : "");
  if (row.parked) queue.append(element("small", {}, `${count(row.parked)} parked`));
  queue.dataset.unit = row.queued ? "queued" : "";
  restarts.dataset.unit = row.restarts === 1 ? "restart" : "restarts";
  setText(restarts, row.restarts ? count(row.restarts) : "");
  setText(tokens, row.tokens ? compact(row.tokens) : "");
  active.replaceChildren(timeElement(row.active) ?? "");
  view.row = row;
  return view.node;
}

function newRow(name) {
  const cell = (kind, ...children) => element("span", { role: "cell", class: kind }, ...children);
  const link = element("a", { href: new URL(`sessions/${name}`, root) }, name);
  const node = element("div", { role: "row", class: "row", "data-name": name },
    cell("phase", element("span", { class: "pill" })), cell("name", link, element("span", { class: "reason" })), cell("item"),
    cell("number queue"), cell("number restarts"), cell("number tokens"), cell("number active"));
  node.querySelector(".tokens").dataset.unit = "tokens";
  return { node, link };
}

// The filter is in the fragment, so that it can be bookmarked and is never sent.
function setFilter(text, id) {
  $("filter").value = text;
  tab = id;
  const state = new URLSearchParams();
  if (text) state.set("q", text);
  if (id !== everyOpen.id) state.set("show", id);
  history.replaceState(null, "", state.size ? `${root}#${state}` : root);
  selected = null;
  stale = true;
  scrollTo(0, 0);
  draw();
}

function moveTo(index) {
  index = Math.max(Math.min(index, shown.length - 1), 0);
  if (!shown[index]) return;
  const height = rowHeight();
  const top = $("rows").getBoundingClientRect().top + index * height;
  const ceiling = document.querySelector(".tools").getBoundingClientRect().bottom;
  scrollBy(0, Math.min(top - ceiling, 0) + Math.max(top + height + 8 - innerHeight, 0));
  drawRows();
  drawn.get(shown[index].name)?.link.focus({ preventScroll: true });
}

const selectedIndex = () => shown.findIndex((row) => row.name === selected);
const next = () => moveTo(selectedIndex() + 1);
const previous = () => moveTo(selectedIndex() - 1);

export const listKeys = {
  "/": () => $("filter").focus(),
  j: next, ArrowDown: next, k: previous, ArrowUp: previous,
  Home: () => moveTo(0), End: () => moveTo(shown.length - 1),
  Escape: () => setFilter("", everyOpen.id),
};

// Coming back from a session, the list is as it was left.
export function showList({ returning }) {
  const state = new URLSearchParams(location.hash.slice(1));
  const [wasSelected, wasScrolled] = [selected, scrolled];
  $("list").hidden = false;
  if (!returning) return setFilter(state.get("q") ?? "", tabs.has(state.get("show")) ? state.get("show") : everyOpen.id);
  setFilter($("filter").value, tab);
  scrollTo(0, wasScrolled);
  draw();
  drawn.get(wasSelected)?.link.focus({ preventScroll: true });
}

export function hideList() {
  if (!$("list").hidden) scrolled = scrollY;
  $("list").hidden = true;
}

for (const { id, label } of [everyOpen, ...groups]) {
  const button = element("button", { "data-tab": id }, label, element("span"));
  button.onclick = () => setFilter($("filter").value, id);
  tabs.set(id, button);
  $("tabs").append(button);
}
$("filter").oninput = () => setFilter($("filter").value, tab);
$("filter").onkeydown = (event) => {
  if (event.key === "Escape") $("filter").blur();
  if (event.key !== "ArrowDown" && event.key !== "Enter") return;
  event.preventDefault();
  moveTo(0);
  if (event.key === "Enter" && shown.length === 1) drawn.get(shown[0].name).link.click();
};
$("rows").addEventListener("focusin", ({ target }) => (selected = target.closest(".row").dataset.name));
addEventListener("scroll", schedule, { passive: true });
addEventListener("resize", schedule);
