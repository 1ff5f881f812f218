// A session's page: its heading, its buttons and the box for a prompt.
import { call, sessionAPI, subscribe } from "./api.js";
import { Console } from "./console.js";
import { drawDetails } from "./details.js";
import { $, confirmed, setText, toast } from "./dom.js";
import { reasonOf, showPhase } from "./format.js";

let page = null;

const readOnly = () => document.body.classList.contains("read-only");
const draftKey = (name) => `draft ${name}`;

// Unless invited, the page waits for a click before it wakes or attaches: another site may have opened it.
export function showSession(name, { invited }) {
  const opened = (page = { name, console: new Console(name), wakePending: invited });
  opened.console.allowed = invited;
  opened.unsubscribe = subscribe(sessionAPI(name, "live"), (session) => {
    opened.session = session;
    draw();
  });
  $("prompt").value = sessionStorage.getItem(draftKey(name)) ?? "";
  $("found").hidden = $("missing").hidden = true;
  $("session").hidden = false;
  scrollTo(0, 0);
}

export function hideSession() {
  page?.unsubscribe();
  page?.console.close();
  page = null;
  $("session").hidden = true;
}

function draw() {
  const { session } = page;
  const { problem, row, state, agent } = session;
  $("missing").hidden = !problem;
  $("found").hidden = Boolean(problem);
  setText($("missing-text"), problem ?? "");
  document.body.classList.toggle("read-only", Boolean(session.readOnly));
  page.console.update(session);
  if (problem) return;

  setText($("name"), row.name);
  showPhase($("phase"), row.phase);
  setText($("reason"), reasonOf(row));
  $("reason").title = reasonOf(row);
  $("reason").classList.toggle("attention", Boolean(row.needsPerson));
  const offered = { resume: state !== "Running", suspend: state === "Running", restart: state === "Running", close: state !== "Closed" };
  for (const button of $("actions").children) button.hidden = !offered[button.dataset.action];
  $("composer").hidden = state === "Closed";
  drawDetails(session);

  const wakeable = row.phase === "Sleeping" && state === "Running" && !readOnly();
  setText($("open"), wakeable ? "Wake the agent" : "Open the terminal");
  $("open").hidden = !wakeable && (page.console.allowed || !agent);
  // Only the opening wakes: a page that is left open lets its session fall asleep.
  if (wakeable && page.wakePending) act("wake");
  page.wakePending = false;
}

// Reports whether the daemon did it.
async function act(action, body) {
  try {
    await call(sessionAPI(page.name, action), { method: "POST", body });
    return true;
  } catch (error) {
    toast(`That did not work: ${error.message}`);
    return false;
  }
}

function allow() {
  history.replaceState({ invited: true }, "");
  page.console.allowed = true;
  draw();
}

function question(action, { row }) {
  const cut = row.phase === "Busy" || row.phase === "NeedsInput" ? "The agent is in the middle of a turn, which will be cut short. " : "";
  if (action === "close") return [`Close ${row.name}?`, `${cut}Queued prompts are parked. Files and the conversation are kept for a resume.`, "Close"];
  if (action === "suspend" && cut) return [`Suspend ${row.name}?`, `${cut}The queue is kept.`, "Suspend"];
  if (action === "restart" && cut) return [`Restart ${row.name}?`, `${cut}The conversation goes on.`, "Restart"];
  if (action.endsWith("/drop")) return ["Drop this prompt?", "It is removed for good, and the agent never sees it.", "Drop"];
}

$("found").addEventListener("click", async ({ target }) => {
  const { action } = target.dataset;
  if (!action) return;
  const asked = page;
  const ask = question(action, page.session);
  if (ask && !(await confirmed(...ask))) return;
  if (page !== asked) return;
  allow();
  act(action);
});

$("open").onclick = () => {
  page.wakePending = true;
  allow();
};

$("prompt").oninput = () => sessionStorage.setItem(draftKey(page.name), $("prompt").value);

$("prompt").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("send").click();
  if (event.key === "Escape") $("name").focus();
};

// The text stays in the box until the daemon has it on disk.
$("composer").onsubmit = async (event) => {
  event.preventDefault();
  const { name } = page;
  const text = $("prompt").value;
  if (!text.trim()) return $("prompt").focus();
  $("send").disabled = $("prompt").readOnly = true;
  if (await act("send", text)) {
    sessionStorage.removeItem(draftKey(name));
    if (page?.name === name) $("prompt").value = "";
  }
  $("send").disabled = $("prompt").readOnly = false;
};

export const sessionKeys = {
  t: () => page.console.focus(),
  p: () => $("prompt").focus(),
};
