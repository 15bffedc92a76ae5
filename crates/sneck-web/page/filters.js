// The controls above a list of actions.

import { h, isShortcut } from "./dom.js";
import { VERDICT_NAMES, VERDICTS } from "./format.js";
import { icon } from "./icons.js";
import { select } from "./parts.js";

const TYPING_PAUSE_MS = 200;

/** @type {[minutes: string, name: string][]} */
export const PERIODS = [
  ["15", "Last 15 minutes"],
  ["60", "Last hour"],
  ["1440", "Last 24 hours"],
  ["10080", "Last 7 days"],
  ["43200", "Last 30 days"],
];

/**
 * Empty for all time.
 * @param {string} minutes
 */
export const startOf = (minutes) =>
  Number(minutes) ? new Date(Date.now() - Number(minutes) * 60e3).toISOString() : "";

/**
 * Each control changes its key of `filter`, and calls `search`.
 * @param {Record<string, string>} filter
 * @param {() => void} search
 * @param {AbortSignal} signal
 */
export function filterControls(filter, search, signal) {
  /** @type {(key: string, label: string, choices: [string, string][]) => HTMLElement} */
  const choice = (key, label, choices) =>
    select(label, [["", label], ...choices], filter[key], (value) => {
      filter[key] = value;
      search();
    });
  /** @type {(key: string, placeholder: string) => HTMLElement} */
  const words = (key, placeholder) => {
    let timer = 0;
    const input = h("input", {
      type: "search",
      placeholder,
      "aria-label": "Search",
      value: filter[key],
      oninput: () => {
        filter[key] = input.value;
        clearTimeout(timer);
        timer = setTimeout(() => signal.aborted || search(), TYPING_PAUSE_MS);
      },
    });
    addEventListener(
      "keydown",
      (event) => {
        if (event.key !== "/" || !isShortcut(event)) return;
        event.preventDefault();
        input.focus();
      },
      { signal },
    );
    return h("div", "search", icon("search"), input, h("kbd", { "aria-hidden": "true" }, "/"));
  };
  return {
    choice,
    words,
    verdict: choice(
      "verdict",
      "Verdict",
      VERDICTS.map((verdict) => [verdict, VERDICT_NAMES[verdict]]),
    ),
    risk: choice(
      "min_risk",
      "Risk",
      ["20", "40", "70", "90"].map((score) => [score, `${score} or more`]),
    ),
    time: choice("within", "Time", PERIODS),
  };
}
