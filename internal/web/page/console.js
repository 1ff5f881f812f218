// The dark panel of a session's page. It chooses between the live terminal and the screen as text.
import { call, sessionAPI } from "./api.js";
import { $, setText } from "./dom.js";
import { Terminal } from "./terminal.js";

// A tab that nobody looks at lets go, so that a phone in a pocket does not keep the agent's window small.
const hiddenGrace = 15_000;

export class Console {
  #name; #terminal; #session; #hiddenTimer; #textFor;
  #scrollback = false;
  #away = document.hidden;
  #closed = false;
  allowed = false;

  constructor(name) {
    this.#name = name;
    this.#terminal = new Terminal(name, () => this.#draw());
    // On a touch screen the focus would bring up a keyboard over the terminal.
    this.#terminal.hadFocus = !matchMedia("(pointer: coarse)").matches;
    setText($("screen"), "");
    $("show-terminal").onclick = () => this.focus();
    $("show-text").onclick = () => this.#showScrollback();
    $("keys").onclick = ({ target }) => target.dataset.key && this.#terminal.press(target.dataset.key);
    document.onvisibilitychange = () => {
      clearTimeout(this.#hiddenTimer);
      if (document.hidden) this.#hiddenTimer = setTimeout(() => this.#setAway(true), hiddenGrace);
      else this.#setAway(false);
    };
  }

  update(session) {
    this.#session = session;
    this.#draw();
  }

  focus() {
    this.#scrollback = false;
    this.#draw();
    this.#terminal.focus();
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#hiddenTimer);
    document.onvisibilitychange = null;
    this.#terminal.want(false);
  }

  #setAway(away) {
    this.#away = away;
    this.#draw();
  }

  #showScrollback() {
    this.#scrollback = true;
    this.#textFor = undefined;
    this.#draw();
    $("screen").focus();
  }

  #draw() {
    if (!this.#session) return;
    const { agent, row } = this.#session;
    const terminal = this.#terminal;
    const live = Boolean(agent) && this.allowed;
    terminal.want(live && !this.#away);
    const asText = !live || this.#scrollback;
    $("screen").hidden = !asText;
    $("show-terminal").hidden = !live;
    $("show-terminal").setAttribute("aria-pressed", !asText);
    $("show-text").setAttribute("aria-pressed", asText);
    setText($("show-text"), agent ? "Scrollback" : "Last screen");
    $("keys").hidden = asText;
    $("glass").dataset.connected = terminal.connected;
    setText($("terminal-note"), asText ? "" : this.#note());
    if (terminal.connected && terminal.hadFocus) {
      terminal.hadFocus = false;
      if (!asText && !document.activeElement.matches("textarea, dialog *")) terminal.focus();
    }
    const textFor = asText && row ? `${agent} ${row.phase}` : undefined;
    if (textFor && textFor !== this.#textFor) this.#loadText(textFor);
    this.#textFor = textFor;
  }

  #note() {
    if (!this.#terminal.connected) return this.#terminal.problem ? `${this.#terminal.problem} · trying again` : "Connecting…";
    return document.body.classList.contains("read-only") ? "Live, read-only" : "Live";
  }

  async #loadText(textFor) {
    const text = await call(sessionAPI(this.#name, "screen")).catch((error) => `The screen cannot be shown: ${error.message}`);
    if (this.#closed || textFor !== this.#textFor) return;
    setText($("screen"), text);
    $("screen").scrollTop = $("screen").scrollHeight;
  }
}
