// All that the team has on record about one action.

import { contents, decision, part } from "../action.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { duration, fate, moment } from "../format.js";
import { json } from "../json.js";
import { address, closeDialogs, dialog, facts, notice, prose, tool } from "../parts.js";

const NO_PAYLOAD =
  "Its command, arguments and result stayed on the machine. They come up under `team: { payloads: true }`.";

/**
 * @param {string | undefined} machine
 * @param {number} seq
 */
export async function openTeamAction(machine, seq) {
  /** @type {WholeAction} */
  const whole = await get("action", { machine, seq });
  const { action } = whole;
  /** @param {"machine" | "agent" | "session"} key */
  const link = (key) => {
    const href = address("activity", { [key]: action[key] ?? "" });
    return action[key] ? h("a", { href, onclick: closeDialogs }, action[key]) : "none";
  };
  const body = h(
    "div",
    "dialog-body",
    decision(whole, (other) => openTeamAction(machine, other)),
    facts([
      ["Machine", link("machine")],
      ["Agent", link("agent")],
      ["When", moment(action.time)],
      [
        "Outcome",
        [fate(action), action.duration_ms !== null && `, in ${duration(action.duration_ms)}`],
      ],
      ["Session", link("session")],
      ["Door", action.door],
    ]),
    whole.payload !== "intact" && notice("flag", "lock", prose(NO_PAYLOAD)),
    contents(whole),
    part("The signed record", json(whole.leaf, "The signed record")),
  );
  closeDialogs();
  dialog("drawer", [tool(action.tool), h("span", "muted", ` #${seq}`)], body);
}
