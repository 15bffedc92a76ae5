// What waits for a person: held actions, and tools that are not as they were pinned.

import { openAction } from "../action.js";
import { get, live, send } from "../api.js";
import { fill, h, isShortcut, reconcile } from "../dom.js";
import { duration } from "../format.js";
import { json } from "../json.js";
import {
  address,
  button,
  diff,
  empty,
  heading,
  pause,
  prose,
  risk,
  steadily,
  toast,
  tool,
} from "../parts.js";
import { pinButtons, pinDetail } from "../pin.js";
import { grants } from "./grants.js";

/** @type {{ answer: keyof Approval["covers"] | "deny", key: string, label: string, kind: string }[]} */
const ANSWERS = [
  { answer: "once", key: "o", label: "Allow once", kind: "primary" },
  { answer: "session", key: "s", label: "For this session", kind: "" },
  { answer: "project", key: "p", label: "For this project", kind: "" },
  { answer: "always", key: "a", label: "Always", kind: "" },
  { answer: "deny", key: "d", label: "Deny", kind: "danger" },
];

/** @type {View} */
export function approvals({ params, signal }) {
  if (params.get("show") === "grants") return grants({ params, signal });
  const [held, tools, nothing] = [
    h("div", "stack roomy"),
    h("div", "stack roomy"),
    h("div", "contents"),
  ];
  let selected = "";
  const cards = () => [...held.querySelectorAll("article")];
  const choose = (/** @type {string} */ id) => {
    selected = id;
    for (const card of cards()) card.classList.toggle("selected", card.id === id);
  };

  live(
    signal,
    // A question can come and go between two statuses, and then only its records tell.
    (now) => [now.approvals, now.records, now.pins_version],
    async () => {
      /** @type {[{ approvals: Approval[] }, { pins: Pin[] }]} */
      const [{ approvals }, { pins }] = await Promise.all([get("approvals"), get("pins")]);
      const waiting = pins.filter((pin) => pin.detail !== null);
      steadily(() => {
        reconcile(held, approvals, (approval) => heldCard(approval, choose));
        reconcile(tools, waiting, toolCard);
      });
      const after = cards().map((card) => card.id);
      choose(after.includes(selected) ? selected : (after[0] ?? ""));
      const advice =
        "When a rule asks, the action is held and appears here, as does a tool that its server has changed.";
      fill(
        nothing,
        !after.length &&
          !waiting.length &&
          h(
            "div",
            "card",
            empty(
              "allow",
              "Nothing needs you",
              advice,
              h(
                "a",
                { class: "button", href: address("activity", { verdict: "ask" }) },
                "See earlier questions",
              ),
            ),
          ),
      );
    },
  );

  addEventListener(
    "keydown",
    (event) => {
      if (!isShortcut(event)) return;
      const [all, key] = [cards(), event.key.toLowerCase()];
      const at = all.findIndex((card) => card.id === selected);
      if (key === "j" || key === "k") all[at + (key === "j" ? 1 : -1)]?.focus();
      const buttons = [...(all[at]?.querySelectorAll("button") ?? [])];
      const meant = buttons.find((it) => it.ariaKeyShortcuts === key);
      if (!meant) return;
      if (isOnScreen(all[at])) return meant.click();
      all[at].scrollIntoView();
      pause(buttons);
      toast("That key is for this call, which was off screen. Nothing was answered.", "deny");
    },
    { signal },
  );
  const timer = setInterval(() => held.querySelectorAll("time").forEach(showTimeLeft), 1000);
  signal.addEventListener("abort", () => clearInterval(timer));

  const granted = h(
    "a",
    { class: "button", href: address("approvals", { show: "grants" }) },
    "Grants",
  );
  const keys = h("p", "muted keys", h("kbd", "", "J"), h("kbd", "", "K"), " to move");
  return [
    heading(
      "Approvals",
      "Held actions have not run. Each answer says what it allows.",
      keys,
      granted,
    ),
    held,
    tools,
    nothing,
  ];
}

/**
 * All of it is there to see or, if it is too tall for that, it takes up most of the window.
 * @param {Element} card
 */
function isOnScreen(card) {
  const { top, bottom, height } = card.getBoundingClientRect();
  const shown = Math.min(bottom, innerHeight) - Math.max(top, 0);
  return shown >= height - 1 || shown > innerHeight * 0.6;
}

/** @param {HTMLTimeElement} element */
function showTimeLeft(element) {
  const left = Date.parse(element.dateTime) - Date.now();
  return fill(element, left >= 1000 ? `expires in ${duration(left)}` : "expired");
}

/**
 * @param {Approval} approval
 * @param {(id: string) => void} choose
 */
function heldCard(approval, choose) {
  const id = `approval-${approval.id}`;
  const [why, ...difference] = approval.reason.split("\n");
  /** @type {Record<string, string | undefined>} */
  const covers = {
    ...approval.covers,
    deny: approval.asked_by_host
      ? "Closes this question. A retry asks again."
      : "Refuses this call.",
  };
  const offered = ANSWERS.filter(({ answer }) => covers[answer]);
  const choices = offered.map(({ answer, key, label, kind }) => {
    const hint = h("kbd", { "aria-hidden": "true" }, key.toUpperCase());
    const respond = async () =>
      toast((await send("POST", `approvals/${approval.id}`, { answer })).done);
    const choice = button([label, hint], respond, `deciding ${kind}`);
    const words = h("p", { id: `${id}-${answer}` }, covers[answer]);
    choice.ariaKeyShortcuts = key;
    choice.setAttribute("aria-describedby", words.id);
    return [choice, words];
  });
  return h(
    "article",
    { id, class: "card request", tabindex: -1, onfocusin: () => choose(id) },
    h(
      "div",
      "card-head",
      h("h2", "", approval.agent, h("span", "muted plain", " wants to call "), tool(approval.tool)),
      h(
        "div",
        "row wrap muted",
        risk(approval.risk),
        showTimeLeft(h("time", { datetime: approval.expires })),
        button("Details", () => openAction(approval.seq), "small"),
      ),
    ),
    h(
      "div",
      "card-body halves",
      h("div", "part", h("h3", "", "The exact call"), json(approval.arguments, "Arguments")),
      h(
        "div",
        "stack roomy",
        h(
          "div",
          "part",
          h("h3", "", "Why it was held"),
          h("p", "reason", h("span", "tag", approval.rule), " ", prose(why)),
        ),
        approval.asked_by_host &&
          h(
            "p",
            "",
            h("strong", "", `Answer this call in ${approval.agent}, which asks you itself.`),
            " Allowing it here covers only a retry or later calls, and denying does not stop it.",
          ),
        difference.length > 0 && diff(difference.join("\n")),
        h(
          "div",
          "part",
          h("h3", "", "What it would do"),
          h(
            "ul",
            "effects",
            approval.effects.map((effect) => {
              const [kind, target] = effect.split(/ (.*)/s);
              return h(
                "li",
                "",
                h("span", "kind", kind),
                h("span", "mono grow", target ?? "no named target"),
              );
            }),
          ),
        ),
      ),
    ),
    h("div", "card-foot choices", choices),
  );
}

/** @param {Pin} pin */
function toolCard(pin) {
  return h(
    "article",
    "card request",
    h(
      "div",
      "card-head",
      h("h2", "", tool(`${pin.server}.${pin.tool}`)),
      h("span", `badge ${pin.state === "poisoned" ? "deny" : "ask"}`, `${pin.state} tool`),
    ),
    h("div", "card-body stack", pinDetail(pin)),
    h("div", "card-foot", pinButtons(pin)),
  );
}
