// Talks to the daemon.

// Fixed at the start, because <base> is relative and the address changes as a person moves about.
export const root = new URL("..", import.meta.url);

export const sessionAPI = (name, path) => new URL(`api/sessions/${encodeURIComponent(name)}/${path}`, root);

// Returns the answer's text, or throws the daemon's own words.
export async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("the daemon is not answering");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text.trim() || response.statusText);
  return text;
}

export const retryDelay = (failures) => Math.min(250 * 2 ** failures, 3000);

// Passes each message of a websocket to receive, and reconnects until the returned function is called.
export function subscribe(url, receive, lost = () => {}) {
  let socket, timer;
  let failures = 0;
  const connect = () => {
    socket = new WebSocket(url.href.replace(/^http/, "ws"));
    socket.onmessage = ({ data }) => {
      failures = 0;
      receive(JSON.parse(data));
    };
    socket.onclose = () => {
      lost(failures);
      timer = setTimeout(connect, retryDelay(failures++));
    };
  };
  connect();
  return () => {
    clearTimeout(timer);
    socket.onmessage = socket.onclose = null;
    socket.close();
  };
}
