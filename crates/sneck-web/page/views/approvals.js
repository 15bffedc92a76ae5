// What waits for a person: held actions, and tools that are not as they were pinned.

import { openAction } from "../action.js";
import { get, live, send } from "../api.js";
import { fill, h, isShortcut, reconcile } from "../dom.js";
import { duration } from "../format.js";
import { json } from "../json.js";
import {
  READING_MS,
  address,
  button,
  diff,
  empty,
  heading,
  prose,
  risk,
  toast,
  tool,
} from "../parts.js";

const ANSWERS = [
  { answer: "once", key: "o", label: "Allow once", kind: "primary" },
  { answer: "session", key: "s", label: "For this session", kind: "" },
  { answer: "always", key: "a", label: "Always", kind: "" },
  { answer: "deny", key: "d", label: "Deny", kind: "danger" },
];

/** @type {Record<string, string>} */
const TOOL_STATES = {
  changed:
    "Its definition differs from the one that was pinned. Until you accept it, every call asks.",
  new: "The server did not offer it when it was pinned. Until you accept it, it is hidden and refused.",
  poisoned: "Its definition tries to instruct the agent, so it is hidden and refused.",
};

/** @type {View} */
export function approvals({ signal }) {
  const [held, tools, nothing] = [
    h("div", "stack roomy"),
    h("div", "stack roomy"),
    h("div", "contents"),
  ];
  let [selected, steadyFrom] = ["", 0];
  const cards = () => [...held.querySelectorAll("article")];
  const choose = (/** @type {string} */ id) => {
    selected = id;
    for (const card of cards()) card.classList.toggle("selected", card.id === id);
  };
  /** @type {(approval: Approval, answer: string) => Promise<void>} */
  const respond = async ({ id }, answer) => {
    if (answer !== "deny" && performance.now() < steadyFrom) {
      throw new Error("The list has just changed, so nothing was allowed. Look, and answer again.");
    }
    toast((await send("POST", `approvals/${id}`, { answer })).done);
  };

  live(
    signal,
    (now) => [now.approvals, now.pins_waiting],
    async () => {
      /** @type {[{ approvals: Approval[] }, { pins: Pin[] }]} */
      const [{ approvals }, { pins }] = await Promise.all([get("approvals"), get("pins")]);
      const [before, waiting] = [
        cards().map((card) => card.id),
        pins.filter((pin) => pin.detail !== null),
      ];
      const hadTools = tools.hasChildNodes();
      reconcile(held, approvals, (approval) => heldCard(approval, respond, choose));
      reconcile(tools, waiting, toolCard);
      const after = cards().map((card) => card.id);
      const hasMoved =
        before.some((id, at) => after[at] !== id) || (hadTools && after.length > before.length);
      if (hasMoved) steadyFrom = performance.now() + READING_MS;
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
      for (const it of all[at]?.querySelectorAll("button") ?? [])
        if (it.ariaKeyShortcuts === key) it.click();
    },
    { signal },
  );
  const timer = setInterval(() => held.querySelectorAll("time").forEach(showTimeLeft), 1000);
  signal.addEventListener("abort", () => clearInterval(timer));

  const keys = h("p", "muted keys", h("kbd", "", "J"), h("kbd", "", "K"), " to move");
  return [
    heading(
      "Approvals",
      "Held actions have not run. An answer covers exactly what you see here.",
      keys,
    ),
    held,
    tools,
    nothing,
  ];
}

/** @param {HTMLTimeElement} element */
function showTimeLeft(element) {
  const left = Date.parse(element.dateTime) - Date.now();
  return fill(element, left >= 1000 ? `expires in ${duration(left)}` : "expired");
}

/**
 * @param {Approval} approval
 * @param {(approval: Approval, answer: string) => Promise<void>} respond
 * @param {(id: string) => void} choose
 */
function heldCard(approval, respond, choose) {
  const id = `approval-${approval.id}`;
  const [why, ...difference] = approval.reason.split("\n");
  const buttons = ANSWERS.map(({ answer, key, label, kind }) => {
    const hint = h("kbd", { "aria-hidden": "true" }, key.toUpperCase());
    return Object.assign(
      button([label, hint], () => respond(approval, answer), kind),
      { ariaKeyShortcuts: key },
    );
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
        "row muted",
        risk(approval.risk),
        showTimeLeft(h("time", { datetime: approval.expires })),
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
    h(
      "div",
      "card-foot",
      buttons,
      h("span", "grow"),
      button("Details", () => openAction(approval.seq), "quiet"),
    ),
  );
}

/** @param {Pin} pin */
function toolCard({ server, tool: name, state, detail }) {
  const settle = (/** @type {boolean} */ accept) => async () =>
    toast((await send("POST", "pins", { server, tool: name, accept, shown: detail })).done);
  const text = detail ?? "";
  const [why, definition] = state === "poisoned" ? text.split(/\n(?=[^\n]*$)/) : ["", text];
  return h(
    "article",
    "card request",
    h(
      "div",
      "card-head",
      h("h2", "", tool(`${server}.${name}`)),
      h("span", `badge ${state === "poisoned" ? "deny" : "ask"}`, `${state} tool`),
    ),
    h(
      "div",
      "card-body stack",
      h("p", "", TOOL_STATES[state]),
      why && h("p", "muted", why),
      state === "changed" ? diff(text) : json(definition, "The tool's definition"),
    ),
    h(
      "div",
      "card-foot",
      button("Accept", settle(true), state === "poisoned" ? "" : "primary"),
      button("Reject", settle(false), "danger"),
    ),
  );
}
