// Starts the page: which view the address shows, the live list behind both, the tab's title and the keys.
import { root, subscribe } from "./api.js";
import { $, setText } from "./dom.js";
import { count, setClock } from "./format.js";
import { hideList, listKeys, refreshList, showList } from "./list.js";
import { hideSession, sessionKeys, showSession } from "./session.js";
import { applyUpdate, waitingForInput } from "./sessions.js";

// The name of the session in view, or "" for the list.
let current = "";

function route({ invited }) {
  const returning = current !== "";
  current = location.pathname.slice(root.pathname.length).replace(/^sessions\//, "");
  hideSession();
  if (current) {
    hideList();
    showSession(current, { invited: invited || Boolean(history.state?.invited) });
  } else {
    showList({ returning });
  }
  drawTitle();
}

function go(url) {
  if (url.href !== location.href) history.pushState({ invited: true }, "", url);
  route({ invited: true });
}

function drawTitle() {
  const waiting = waitingForInput();
  document.title = (waiting ? `(${waiting}) ` : "") + (current ? `${current} · ` : "") + "the-loop";
  const icon = new URL(waiting ? "assets/alert.svg" : "assets/icon.svg", root).href;
  if ($("icon").href !== icon) $("icon").href = icon;
  setText($("waiting"), `${count(waiting)} waiting`);
  $("waiting").hidden = !waiting || !current;
}

function drawLink(tone, text) {
  $("link").dataset.tone = tone;
  setText($("link"), text);
}

function receive(update) {
  if (update.settings) {
    const { readOnly, label, now } = update.settings;
    document.body.classList.toggle("read-only", readOnly);
    $("read-only").hidden = !readOnly;
    setText($("label"), label);
    setClock(now);
    drawLink("good", "Live");
    $("offline").hidden = true;
  }
  applyUpdate(update);
  // A hidden tab draws no frames, and its title is what a person watches.
  drawTitle();
  refreshList();
}

function lost(failures) {
  drawLink("bad", "Reconnecting");
  // A quick restart passes without the page jumping.
  if (failures >= 2) $("offline").hidden = false;
}

addEventListener("click", (event) => {
  const link = event.target.closest("a:not([target])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(new URL(link.href));
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, dialog, dialog *")) return;
  const keys = { "?": () => $("help").showModal(), ...(current ? { ...sessionKeys, Escape: () => go(root) } : listKeys) };
  if (!Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
});

addEventListener("popstate", () => route({ invited: false }));
$("show-keys").onclick = () => $("help").showModal();
document.querySelector("base").href = root;
history.scrollRestoration = "manual";
route({ invited: document.documentElement.dataset.invited === "true" });
subscribe(new URL("api/live", root), receive, lost);
