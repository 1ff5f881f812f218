// Builds and changes elements. Text only ever becomes a text node, never markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

// Leaves an unchanged text alone, and with it a person's selection.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// An address from an event is a link only if it leads to a web page.
export function externalLink(url, text) {
  return /^https?:\/\//.test(url ?? "") ? element("a", { href: url, target: "_blank", rel: "noreferrer" }, text) : text;
}

let toastTimer;

export function toast(text) {
  setText($("toast"), text);
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 8000);
}

export function confirmed(title, text, verb) {
  const dialog = $("confirm");
  setText($("confirm-title"), title);
  setText($("confirm-text"), text);
  setText($("confirm-yes"), verb);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}
