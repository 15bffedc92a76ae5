// The small pieces that views share.

import { fill, h } from "./dom.js";
import { VERDICT_NAMES, VERDICTS, number } from "./format.js";
import { icon } from "./icons.js";

/** @typedef {import("./icons.js").Icon} Icon */

/** What has only just appeared or moved was not what the person meant to click. */
const READING_MS = 500;

/**
 * @param {string} title
 * @param {Child} about
 * @param {Child[]} tools
 */
export function heading(title, about, ...tools) {
  const words = h("div", "", h("h1", { tabindex: -1 }, title), h("p", "muted", about));
  return h("header", "heading", words, h("div", "row", tools));
}

/**
 * @param {Child} title
 * @param {Child} aside
 * @param {Child[]} content
 */
export function card(title, aside, ...content) {
  return h(
    "section",
    "card",
    h("div", "card-head", h("h2", "", title), aside),
    h("div", "card-body", content),
  );
}

/** @param {Verdict} verdict */
export function badge(verdict) {
  // A team may have machines with a later sneck.
  if (!Object.hasOwn(VERDICT_NAMES, verdict)) return h("span", "badge calm clip", verdict);
  return h("span", `badge ${verdict}`, icon(verdict), VERDICT_NAMES[verdict]);
}

/**
 * The verdicts other than allow, with how often each was given.
 * @param {Counts} counts
 */
export function objections(counts) {
  const given = VERDICTS.filter((verdict) => verdict !== "allow" && counts[verdict] > 0);
  return given.map((verdict) =>
    h(
      "span",
      `badge ${verdict}`,
      `${number(counts[verdict])} ${VERDICT_NAMES[verdict].toLowerCase()}`,
    ),
  );
}

/** @param {number} score */
export function risk(score) {
  const tone = score >= 70 ? "deny" : score >= 40 ? "ask" : "calm";
  const meter = h("span", { class: `meter ${tone}`, "--share": `${score}%` });
  return h("span", "risk", h("span", "unseen", "risk "), meter, score);
}

/** @param {string} name `SERVER.TOOL` */
export function tool(name) {
  const at = name.indexOf(".") + 1;
  const server = name.startsWith("native.") ? "" : name.slice(0, at);
  return h("span", "tool", server && h("span", "muted", server), name.slice(at));
}

/**
 * Sets what stands between backticks as code.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", "", part) : part));
}

/**
 * A button that is off while its work goes on. A failure reaches the page's handler, which shows it.
 * It takes no second half of a double click, since the first may have been on something else.
 * @param {Child} label
 * @param {() => unknown} work
 * @param {string} kind
 */
export function button(label, work, kind = "") {
  const onclick = async (/** @type {MouseEvent} */ event) => {
    if (event.detail > 1 || element.ariaBusy || element.ariaDisabled) return;
    element.ariaBusy = "true";
    try {
      await work();
    } finally {
      element.ariaBusy = null;
    }
  };
  const element = h("button", { type: "button", class: `button ${kind}`, onclick }, label);
  return element;
}

/** @type {WeakMap<Element, number>} */
const pauses = new WeakMap();

/**
 * Switches buttons off for as long as it takes to see what they now are.
 * @param {Iterable<Element>} buttons
 */
export function pause(buttons) {
  for (const it of buttons) {
    it.ariaDisabled = "true";
    clearTimeout(pauses.get(it));
    pauses.set(
      it,
      setTimeout(() => (it.ariaDisabled = null), READING_MS),
    );
  }
}

/**
 * Changes the page. If a button that decides something has gone or moved, all such pause.
 * @param {() => void} update
 */
export function steadily(update) {
  const deciding = () => [...document.querySelectorAll("main .deciding")];
  const top = (/** @type {Element} */ it) => it.getBoundingClientRect().top;
  const before = deciding().map((it) => ({ it, was: top(it) }));
  update();
  if (before.some(({ it, was }) => !it.isConnected || top(it) !== was)) pause(deciding());
}

/**
 * @param {Icon} name
 * @param {string} label
 * @param {() => unknown} work
 */
export function iconButton(name, label, work) {
  const element = button([icon(name), h("span", "unseen", label)], work, "quiet square");
  element.title = label;
  return element;
}

/**
 * @param {string} label
 * @param {[value: string, name: string][]} choices
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function select(label, choices, chosen, choose) {
  const options = choices.map(([value, name]) => h("option", { selected: value === chosen }, name));
  const onchange = () => choose(choices[element.selectedIndex][0]);
  const element = h("select", { "aria-label": label, onchange }, options);
  return element;
}

/**
 * @param {string} label
 * @param {[value: string, name: string][]} choices
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function segments(label, choices, chosen, choose) {
  const name = crypto.randomUUID();
  const segment = (/** @type {string[]} */ [value, text]) =>
    h(
      "label",
      "",
      h("input", { type: "radio", name, checked: value === chosen, onchange: () => choose(value) }),
      text,
    );
  return h(
    "div",
    { class: "segments", role: "radiogroup", "aria-label": label },
    choices.map(segment),
  );
}

/**
 * Text to take elsewhere, such as a command.
 * @param {string} text
 */
export function copyable(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied"));
  return h("div", "copyable", h("code", "", text.trimEnd()), iconButton("copy", "Copy", copy));
}

/** @param {string} text */
export function diff(text, label = "What changed") {
  const line = (/** @type {string} */ it) =>
    h(it[0] === "+" ? "ins" : it[0] === "-" ? "del" : "span", it[0] === "@" ? "muted" : "", it);
  return h(
    "pre",
    { class: "code diff", tabindex: 0, role: "group", "aria-label": label },
    text.split("\n").map(line),
  );
}

/**
 * @param {Icon} name
 * @param {string} title
 * @param {string} advice
 * @param {Child[]} more
 */
export function empty(name, title, advice, ...more) {
  return h(
    "div",
    "empty",
    h("span", "emblem", icon(name)),
    h("p", "empty-title", title),
    h("p", "muted", prose(advice)),
    more,
  );
}

/**
 * @param {Verdict} tone
 * @param {Icon} name
 * @param {Child} text
 * @param {Child[]} tools
 */
export function notice(tone, name, text, ...tools) {
  return h("div", `notice ${tone}`, icon(name), h("div", "grow", text), tools);
}

/** @param {[term: string, value: Child][]} pairs */
export function facts(pairs) {
  return h(
    "dl",
    "facts",
    pairs.map(([term, value]) => h("div", "", h("dt", "", term), h("dd", "", value))),
  );
}

/**
 * @param {string} kind
 * @param {Child} title
 * @param {Child[]} content
 */
export function dialog(kind, title, ...content) {
  const id = crypto.randomUUID();
  /** @type {HTMLDialogElement} */
  const element = h("dialog", {
    class: kind,
    "aria-labelledby": id,
    onclose: () => element.remove(),
    onmousedown: (event) => event.target === element && event.detail < 2 && element.close(),
  });
  const head = h(
    "div",
    "dialog-head",
    h("h2", { id, tabindex: -1, autofocus: true }, title),
    iconButton("close", "Close", () => element.close()),
  );
  document.body.append(fill(element, h("div", "dialog-frame", head, content)));
  element.showModal();
  return element;
}

/**
 * Asks before what cannot be had back.
 * @param {string} title
 * @param {string} about
 * @param {string} label
 * @param {() => unknown} work
 */
export function confirm(title, about, label, work) {
  const [no, yes] = [
    button("Cancel", () => modal.close()),
    button(label, () => (modal.close(), work()), "danger"),
  ];
  const body = h("div", "dialog-body", h("p", "", about));
  const modal = dialog("modal", title, body, h("div", "dialog-foot", no, yes));
  pause([yes]);
}

export function closeDialogs() {
  for (const open of document.querySelectorAll("dialog")) open.close();
}

export const toasts = h("div", { class: "toasts", role: "status" });

/**
 * @param {string} text
 * @param {"allow" | "deny"} tone
 */
export function toast(text, tone = "allow") {
  const shown = h(
    "div",
    `toast ${tone}`,
    icon(tone === "allow" ? "allow" : "warning"),
    h("span", "", prose(text)),
  );
  // All that is outside a modal dialog lies behind it.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(
    fill(toasts, shown),
  );
  setTimeout(() => shown.remove(), tone === "allow" ? 5000 : 12000);
}

/**
 * @param {string} view
 * @param {Record<string, string>} params
 */
export function address(view, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  return `#/${view}${query.size ? `?${query}` : ""}`;
}
