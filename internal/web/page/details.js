// The cards beside a session's terminal: its facts, its queue and its events.
import { $, element, externalLink, setText } from "./dom.js";
import { compact, count, timeElement, words } from "./format.js";

const tones = {
  Delivered: "good", Spawned: "good", Resumed: "good", Queued: "busy", Retried: "busy", Restarted: "ask", Warning: "ask",
  Parked: "ask", Refused: "ask", DeliveryFailed: "bad", Exited: "bad", ConversationLost: "bad",
};

// A longer reason may be cut in the heading, so it is also given whole.
const fitsHeading = 80;

const drawnFrom = new Map();

// Redraws a list only when its data has changed, so that focus and selection outlast other updates.
function fill(id, data, build) {
  const from = JSON.stringify(data);
  if (drawnFrom.get(id) === from) return;
  drawnFrom.set(id, from);
  $(id).replaceChildren(...build(data));
}

export function drawDetails({ row, workdir, usage = [], conditions = [], prompts = [], events = [] }) {
  fill("facts", { row, workdir, usage }, facts);
  const notable = conditions.filter(({ type, message }) => type !== "Ready" && type !== "Reconciling" && message !== row.reason);
  fill("conditions", notable, (all) => all.map(({ type, reason, message }) => element("li", {}, element("b", {}, words(type)), " ", message || words(reason))));
  const unlisted = (row.queued ?? 0) + (row.parked ?? 0) - prompts.length;
  fill("queue", { prompts, unlisted }, () => [...prompts.map(promptItem), ...(unlisted > 0 ? [element("li", { class: "meta" }, `and ${count(unlisted)} more`)] : [])]);
  setText($("queue-count"), [row.queued && count(row.queued), row.parked && `${count(row.parked)} parked`].filter(Boolean).join(", "));
  fill("events", events, (all) => all.map(eventItem).reverse());
}

function facts({ row, workdir, usage }) {
  const models = usage.map(({ model, input, output, cacheRead, cacheWrite }) =>
    element("small", { title: `${count(cacheRead)} read from the cache, which a budget does not count` },
      `${model}: ${compact(input + cacheWrite)} in, ${compact(output)} out`));
  const labels = Object.entries(row.labels ?? {}).map(([key, value]) => element("code", {}, `${key}=${value}`));
  return [
    ["Reason", row.reason?.length > fitsHeading && row.reason],
    ["Work item", row.item && externalLink(row.itemURL, row.item)],
    ["Harness", row.harness],
    ["Folder", workdir && element("span", { class: "path", title: workdir }, element("bdi", {}, workdir))],
    ["Restarts", count(row.restarts ?? 0)],
    ["Tokens", row.tokens && count(row.tokens), ...models],
    ["Active", timeElement(row.active)],
    ["Labels", ...labels],
  ].flatMap(([term, ...value]) => (value[0] ? [element("dt", {}, term), element("dd", {}, ...value)] : []));
}

const sources = { cli: "the command line", web: "the web page", controller: "the controller", webhook: "GitHub", poll: "GitHub" };

const author = ({ actor, source, url }) => externalLink(url, actor ? `@${actor}` : sources[source] ?? "");

// A prompt from GitHub ends with the address that its author's name already links to.
const withoutLink = (text, { url }) => (url ? text.replace(/ (https?:\S+)$/, (all, link) => (url.startsWith(link.replace("…", "")) ? "" : all)) : text);

function promptItem({ id, summary, accepted, origin, problem, inFlight, parked }) {
  const button = (label, action) => element("button", { class: "writes", "data-action": `queue/${id}/${action}` }, label);
  const state = parked ? "Parked" : inFlight ? "Sending" : "";
  return element("li", { "data-tone": parked ? "ask" : "busy" },
    element("p", {}, withoutLink(summary, origin)),
    problem && element("p", { class: "problem" }, problem),
    element("div", { class: "meta" }, state && element("b", {}, state), element("span", {}, author(origin)), timeElement(accepted),
      element("span", { class: "spacer" }), parked && button("Retry", "retry"), !inFlight && button("Drop", "drop")));
}

function eventItem(event) {
  const detail = event.message || (event.reason && words(event.reason)) || (event.took && `after ${event.took.replace(/(\.\d)\d+/, "$1")}`);
  return element("li", { "data-tone": tones[event.type] ?? "rest" },
    element("div", { class: "meta" }, element("b", {}, words(event.type)), element("span", {}, event.actor && author(event)),
      element("span", { class: "spacer" }), timeElement(event.time)),
    detail && element("p", { title: detail }, withoutLink(detail, event)));
}
