// A tool that is not as it was pinned: what differs, and the person's answer.

import { send } from "./api.js";
import { h } from "./dom.js";
import { json } from "./json.js";
import { button, diff, toast } from "./parts.js";

/** @type {Record<string, string>} */
const TOOL_STATES = {
  changed:
    "Its definition differs from the one that was pinned. Until you accept it, every call asks.",
  new: "The server did not offer it when it was pinned. Until you accept it, it is hidden and refused.",
  poisoned: "Its definition tries to instruct the agent, so it is hidden and refused.",
};

/** @param {Pin} pin */
export function pinDetail({ identity, state, detail }) {
  const text = detail ?? "";
  const [why, definition] = state === "poisoned" ? text.split(/\n(?=[^\n]*$)/) : ["", text];
  return [
    h("p", "mono muted", identity),
    h("p", "", TOOL_STATES[state]),
    why && h("p", "muted", why),
    state === "changed" ? diff(text) : json(definition, "The tool's definition"),
  ];
}

/**
 * The answer holds for this one server, and for the definition that is shown.
 * @param {Pin} pin
 * @param {() => void} [answered] runs also if the answer is refused
 */
export function pinButtons({ server, set, tool, state, detail }, answered) {
  const settle = (/** @type {boolean} */ accept) => async () => {
    const answer = { server, set, tool, accept, shown: detail };
    toast((await send("POST", "pins", answer).finally(answered)).done);
  };
  return [
    button("Accept", settle(true), `deciding ${state === "poisoned" ? "" : "primary"}`),
    button("Reject", settle(false), "deciding danger"),
  ];
}
