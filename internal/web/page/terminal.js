// The live terminal: ttyd's emulator in a frame, connected for as long as it is wanted.
import { retryDelay, sessionAPI } from "./api.js";
import { $, element } from "./dom.js";

// A terminal that lasts this long has worked, and its end is met with no delay.
const steady = 5000;

// ttyd's own colours are hard to read on a background this dark.
const palette = { red: "#f2777f", green: "#6bc596", yellow: "#e5c07b", blue: "#7aa8ff", magenta: "#c49bf0", cyan: "#62c6d6", brightBlack: "#7b8496" };

const keys = { escape: "\x1b", tab: "\t", interrupt: "\x03", up: "\x1b[A", down: "\x1b[B", enter: "\r" };

export class Terminal {
  #name; #changed; #frame; #link; #timer;
  #wanted = false;
  #failures = 0;
  problem = "";

  constructor(name, changed) {
    this.#name = name;
    this.#changed = changed;
  }

  get connected() {
    return Boolean(this.#link);
  }

  want(wanted) {
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    this.#failures = 0;
    this.#disconnect();
    if (wanted) this.#connect();
  }

  focus() {
    this.#link?.term.textarea.focus({ preventScroll: true });
  }

  press(key) {
    this.#link?.socket.send(new TextEncoder().encode("0" + keys[key]));
  }

  #connect() {
    const frame = (this.#frame = element("iframe", { title: `Terminal of ${this.#name}`, src: sessionAPI(this.#name, "terminal") }));
    const on = (type, listener) => frame.addEventListener(type, (event) => frame === this.#frame && listener(event.detail));
    on("load", () => {
      const page = frame.contentDocument;
      if (!page || !("emulator" in page.documentElement.dataset)) this.#retry(page?.body.textContent.trim());
    });
    on("terminal-open", (link) => this.#opened(link));
    on("terminal-close", () => this.#retry(this.#lastWords()));
    on("terminal-leave", () => $("name").focus());
    $("glass").append(frame);
  }

  #opened({ socket, term }) {
    const { backgroundColor: background, color: foreground } = getComputedStyle($("glass"));
    const { fontFamily, fontSize } = getComputedStyle($("screen"));
    Object.assign(term.options, {
      fontFamily, fontSize: parseFloat(fontSize), lineHeight: 1.1, scrollback: 0,
      theme: { ...term.options.theme, ...palette, background, foreground },
      disableStdin: document.body.classList.contains("read-only"),
    });
    term.fit();
    // ttyd takes the focus at every connection, which would send the rest of a half-written prompt to the agent.
    term.focus = () => {};
    this.#link = { socket, term, since: Date.now() };
    this.#frame.classList.add("open");
    this.problem = "";
    this.#changed();
  }

  // What the attach command or tmux printed on its way out, which says why a terminal keeps ending.
  #lastWords() {
    const buffer = this.#link?.term.buffer.active;
    return buffer?.type === "normal" ? buffer.getLine(0).translateToString(true) : "";
  }

  #retry(problem = "") {
    if (Date.now() - this.#link?.since > steady) this.#failures = 0;
    this.#disconnect();
    this.problem = problem;
    this.#timer = setTimeout(() => this.#connect(), retryDelay(this.#failures++));
    this.#changed();
  }

  #disconnect() {
    clearTimeout(this.#timer);
    this.hadFocus ||= document.activeElement === this.#frame;
    this.#frame?.remove();
    this.#frame = this.#link = undefined;
  }
}
