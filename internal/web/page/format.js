// Turns phases, times and numbers into words.
import { element, setText } from "./dom.js";

const tones = {
  NeedsInput: "ask", CrashLoopBackOff: "bad", Unknown: "bad", Busy: "busy", Starting: "busy", Idle: "good",
};

export const phaseLabel = (phase) => (phase === "CrashLoopBackOff" ? "Crashing" : words(phase));

const plainReasons = { Idle: "ready for a prompt", Busy: "in the middle of a turn", Starting: "the agent is starting" };

export const reasonOf = (row) => row.reason ?? plainReasons[row.phase] ?? "";

export function showPhase(pill, phase) {
  pill.dataset.tone = tones[phase] ?? "rest";
  setText(pill, phaseLabel(phase));
  pill.title = phase;
}

// NeedsInput becomes "Needs input".
export const words = (name) => name.replace(/(?<=.)[A-Z]/g, (letter) => " " + letter.toLowerCase());

export const count = new Intl.NumberFormat("en").format;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

let skew = 0;

export function setClock(daemonTime) {
  skew = Date.parse(daemonTime) - Date.now();
}

function age(time) {
  const seconds = (Date.now() + skew - Date.parse(time)) / 1000;
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["m", 60]]) {
    if (seconds >= size) return `${Math.floor(seconds / size)}${unit} ago`;
  }
  return "just now";
}

const fullTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

// An age that keeps itself current.
export const timeElement = (time) => time && element("time", { datetime: time, title: fullTime.format(Date.parse(time)) }, age(time));

setInterval(() => document.querySelectorAll("time").forEach((node) => setText(node, age(node.dateTime))), 10_000);
