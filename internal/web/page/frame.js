// Runs inside ttyd's document, ahead of ttyd's own script. That script keeps its websocket to itself,
// so this one tells the page around it when the socket opens and closes.
{
  const tell = (type, detail) => frameElement?.dispatchEvent(new CustomEvent(type, { detail }));
  document.documentElement.dataset.emulator = "";

  window.WebSocket = class extends WebSocket {
    constructor(...args) {
      super(...args);
      // Added before ttyd's listener, this runs before the terminal's size is sent.
      this.addEventListener("open", () => tell("terminal-open", { socket: this, term: window.term }));
      this.addEventListener("close", () => tell("terminal-close"));
    }
  };

  // The terminal takes Tab and Escape, so the keyboard needs another way out.
  addEventListener("keydown", (event) => {
    if (event.key !== "F6") return;
    event.preventDefault();
    event.stopPropagation();
    tell("terminal-leave");
  }, true);

  // Unless tmux has asked for the mouse, the wheel would press the arrow keys and so replace a draft.
  addEventListener("wheel", (event) => {
    if (window.term?.modes.mouseTrackingMode === "none") event.stopPropagation();
  }, true);
}
