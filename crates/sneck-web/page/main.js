// A machine's dashboard: its views, its state and its warnings.

import { connect, isConnected, live, send, status } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { gate, showFailure, showFrame, showFreezer, warnings } from "./frame.js";
import { address, button, notice, prose, steadily, toast } from "./parts.js";
import { activity } from "./views/activity.js";
import { agents } from "./views/agents.js";
import { approvals } from "./views/approvals.js";
import { insights } from "./views/insights.js";
import { log } from "./views/log.js";
import { policy } from "./views/policy.js";
import { sessions } from "./views/sessions.js";

const waiting = h("span", "count");

/** @type {import("./frame.js").Views} */
const VIEWS = [
  ["activity", "Activity", activity],
  ["approvals", "Approvals", approvals, waiting],
  ["sessions", "Sessions", sessions],
  ["agents", "Agents", agents],
  ["policy", "Policy", policy],
  ["insights", "Insights", insights],
  ["log", "Log", log],
];

/** The index trails a busy log by less than this. */
const USUAL_LAG = 20000;

const freeze = () => send("POST", "freeze");
/** @param {string} [session] */
const resume = async (session) => toast((await send("POST", "resume", { session })).done);

function showState() {
  const count = status.approvals.length + status.pins_waiting;
  fill(waiting, count > 0 && count);
  document.title = count ? `(${count}) sneck` : "sneck";
  const running = status.doors ? `${counted(status.doors, "door")} connected` : "Gate is running";
  const [tone, state] = !isConnected
    ? ["deny", "Disconnected"]
    : status.frozen
      ? ["flag", "Frozen"]
      : status.observing
        ? ["flag", "Only observing"]
        : status.running
          ? ["allow", running]
          : ["calm", "Gate is idle"];
  fill(gate, h("span", `dot ${tone}`), state);
}

/** @param {Status} status */
const indexedShare = ({ indexed, records }) =>
  records - indexed > USUAL_LAG ? Math.floor((100 * indexed) / records) : 100;

function showWarnings() {
  const link = (/** @type {string} */ view, /** @type {string} */ text) =>
    h("a", { class: "button small", href: address(view) }, text);
  fill(
    warnings,
    !isConnected &&
      notice(
        "deny",
        "warning",
        prose(
          "The dashboard has stopped. Your agents are still guarded. Run `sneck dashboard` and open its new address.",
        ),
      ),
    status.frozen &&
      notice(
        "flag",
        "freeze",
        [h("b", "", "Frozen. "), "Every action of every agent is refused."],
        button("Resume", resume, "small deciding"),
      ),
    status.observing &&
      notice(
        "flag",
        "flag",
        [
          h("b", "", "Observe mode. "),
          "Verdicts are recorded, but what would ask or be denied runs.",
        ],
        link("policy", "Open the policy"),
      ),
    status.verification?.state === "failed" &&
      notice("deny", "warning", "The log has failed its verification.", link("log", "See why")),
    status.policy_error &&
      notice(
        "deny",
        "policy",
        status.policy_error.split(":\n")[0].replace(/^t/, "T") + ".",
        link("policy", "Mend it"),
      ),
    status.unreadable > 0 &&
      notice(
        "deny",
        "warning",
        `${counted(status.unreadable, "record")} cannot be read, and may be missing here.`,
        link("log", "Verify the log"),
      ),
    status.halted_sessions.map((id) =>
      notice(
        "ask",
        "ask",
        ["A rule has halted the session ", h("a", { href: address("sessions", { id }) }, id), "."],
        button("Resume it", () => resume(id), "small deciding"),
      ),
    ),
    status.locked &&
      notice(
        "flag",
        "lock",
        prose(
          "The log is encrypted. To see arguments and effects, start `sneck dashboard` with its passphrase.",
        ),
      ),
    indexedShare(status) < 100 &&
      notice(
        "flag",
        "search",
        `Reading the log: ${indexedShare(status)}%. Until then, charts and sessions are partial and filters are slower.`,
      ),
  );
}

try {
  await connect();
  showFrame(VIEWS);
  live(undefined, (now) => [now, isConnected], showState);
  live(
    undefined,
    (now) => now.frozen,
    () => showFreezer(freeze, resume),
  );
  live(
    undefined,
    (now) => [
      isConnected,
      now.frozen,
      now.observing,
      now.verification?.state === "failed",
      now.policy_error,
      now.unreadable,
      now.halted_sessions,
      now.locked,
      indexedShare(now),
    ],
    () => steadily(showWarnings),
  );
} catch (error) {
  showFailure(error);
}
