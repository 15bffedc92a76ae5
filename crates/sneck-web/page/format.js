// Numbers and times as people read them.

/** @type {CountedVerdict[]} */
export const VERDICTS = ["allow", "flag", "ask", "deny"];

export const VERDICT_NAMES = {
  allow: "Allowed",
  flag: "Flagged",
  contain: "Contained",
  ask: "Asked",
  deny: "Denied",
};

/** @param {Counts} counts */
export const total = (counts) => VERDICTS.reduce((sum, verdict) => sum + counts[verdict], 0);

/** @param {number} value */
export const number = (value) => value.toLocaleString();

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const HOUR = new Intl.DateTimeFormat([], { timeStyle: "short", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });

/** @param {string | number} time */
export const hour = (time) => HOUR.format(new Date(time));

/** @param {string | number} time */
export const day = (time) => DAY.format(new Date(time));

/**
 * The time of day, or the date if it was not today.
 * @param {string} time
 */
export function clock(time) {
  const date = new Date(time);
  if (Number.isNaN(date.valueOf())) return time;
  return date.toDateString() === new Date().toDateString() ? CLOCK.format(date) : day(time);
}

/** @param {string} time */
export function moment(time) {
  return new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (milliseconds < 10) return `${milliseconds.toFixed(1)} ms`;
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) return `${seconds} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), 3);
  return `${(count / 1000 ** power).toFixed(power > 1 ? 1 : 0)} ${["B", "kB", "MB", "GB"][power]}`;
}

/**
 * What became of an action.
 * @param {Action} action
 */
export function fate({ outcome, verdict, observed, isWaiting, answer }) {
  if (observed) return "observed only";
  if (isWaiting) return "held";
  if (outcome === "ok") return verdict === "ask" ? "approved" : "done";
  if (answer?.approved === false) return "denied";
  if (answer && outcome === "refused") return "approved, not run";
  if (answer && outcome === "held") return "approved";
  if (outcome === "refused") return verdict === "ask" ? "not approved" : "blocked";
  if (outcome === "unknown" && verdict === "ask") return "not seen to run";
  return { error: "failed", cancelled: "cancelled", held: "did not run", unknown: "no result yet" }[
    outcome
  ];
}
