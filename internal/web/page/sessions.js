// Every session that the daemon has told of, in the order in which the list shows them.
import { phaseLabel, reasonOf } from "./format.js";

const working = ["Starting", "Busy", "Idle"];

// Each session is in one group. Busy and Idle share theirs, so that rows do not jump at every turn.
export const groups = [
  { id: "attention", label: "Needs you", has: (row) => row.needsPerson },
  { id: "running", label: "Running", has: (row) => working.includes(row.phase) },
  { id: "pending", label: "Pending", has: (row) => row.phase === "Pending" || row.phase === "Unknown" },
  { id: "resting", label: "At rest", has: (row) => row.phase !== "Closed" },
  { id: "closed", label: "Closed", has: () => true },
];

const byName = new Map();
let ordered = null;

function prepare(row) {
  const rank = groups.findIndex((group) => group.has(row));
  const labels = Object.entries(row.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  row.group = groups[rank].id;
  // Padding puts issue 9 before issue 10.
  row.order = `${rank}${row.phase === "NeedsInput" ? 0 : 1}${row.name.replace(/\d+/g, (digits) => digits.padStart(10, "0"))}`;
  row.text = [row.name, row.item, row.phase, phaseLabel(row.phase), reasonOf(row), row.harness, ...labels].join(" ").toLowerCase();
}

export function applyUpdate({ settings, rows = [], removed = [] }) {
  if (settings) byName.clear();
  if (settings || removed.length) ordered = null;
  for (const name of removed) byName.delete(name);
  for (const row of rows) {
    prepare(row);
    const entry = byName.get(row.name);
    if (entry?.row.order !== row.order) ordered = null;
    if (entry) entry.row = row;
    else byName.set(row.name, { row });
  }
}

export function allRows() {
  if (!ordered) {
    ordered = [...byName.values()].sort((a, b) => (a.row.order < b.row.order ? -1 : 1));
    // Kept in this order, the next sort has little to do.
    byName.clear();
    for (const entry of ordered) byName.set(entry.row.name, entry);
  }
  return ordered.map((entry) => entry.row);
}

export function waitingForInput() {
  let waiting = 0;
  for (const { row } of byName.values()) if (row.phase === "NeedsInput") waiting++;
  return waiting;
}
