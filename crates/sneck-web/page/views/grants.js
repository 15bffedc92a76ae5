// The standing yeses, and taking one back.

import { get, live, send } from "../api.js";
import { fill, h, reconcile } from "../dom.js";
import { clock, counted } from "../format.js";
import { address, button, empty, heading, steadily, toast } from "../parts.js";

/** @type {View} */
export function grants({ signal }) {
  const [list, nothing] = [h("ul", "effects grants"), h("div", "contents")];
  live(
    signal,
    (now) => [now.records, now.policy_version],
    async () => {
      /** @type {{ grants: Grant[] }} */
      const { grants } = await get("grants");
      steadily(() => reconcile(list, grants, row));
      const advice = "A yes for a session, for a project or for always is listed here.";
      fill(nothing, !grants.length && empty("allow", "No standing yes", advice));
    },
  );
  const back = h("a", { class: "button", href: address("approvals") }, "What waits");
  return [
    heading("Grants", "What runs without asking because you said so.", back),
    h("section", { class: "card", "aria-label": "Grants" }, list, nothing),
  ];
}

/** @param {Grant} grant */
function row({ id, scope, holder, covers, uses, last_used }) {
  const revoke = async () => toast((await send("DELETE", `grants/${encodeURIComponent(id)}`)).done);
  const used = last_used ? `${counted(uses, "call")}, last ${clock(last_used)}` : "not used yet";
  return h(
    "li",
    "",
    h("span", "kind", scope),
    h(
      "div",
      "grow",
      h("p", "", covers),
      h("p", "muted", holder && [h("span", "mono", holder), " · "], used),
    ),
    button("Revoke", revoke, "small danger deciding"),
  );
}
