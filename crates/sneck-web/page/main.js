// The frame around every view: navigation, warnings, the freeze and the theme.

import { connect, isConnected, live, send, status } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { icon } from "./icons.js";
import {
  address,
  button,
  closeDialogs,
  empty,
  iconButton,
  notice,
  pause,
  prose,
  steadily,
  toast,
  toasts,
} from "./parts.js";
import { activity } from "./views/activity.js";
import { agents } from "./views/agents.js";
import { approvals } from "./views/approvals.js";
import { insights } from "./views/insights.js";
import { log } from "./views/log.js";
import { policy } from "./views/policy.js";
import { sessions } from "./views/sessions.js";

/** @type {[name: import("./icons.js").Icon, title: string, view: View][]} */
const VIEWS = [
  ["activity", "Activity", activity],
  ["approvals", "Approvals", approvals],
  ["sessions", "Sessions", sessions],
  ["agents", "Agents", agents],
  ["policy", "Policy", policy],
  ["insights", "Insights", insights],
  ["log", "Log", log],
];

/** The index trails a busy log by less than this. */
const USUAL_LAG = 20000;

const waiting = h("span", "count");
const links = VIEWS.map(([name, title]) =>
  h(
    "a",
    { href: address(name) },
    icon(name),
    h("span", "name", title),
    name === "approvals" && waiting,
  ),
);
const [gate, freezer, warnings, content] = [
  h("p", "gate"),
  h("div", "grow"),
  h("div", "warnings"),
  h("div", "view"),
];
let leaving = new AbortController();

function show() {
  const [path, query] = location.hash.split(/\?(.*)/);
  const at = Math.max(
    0,
    VIEWS.findIndex(([name]) => address(name) === path),
  );
  links.forEach((link, other) => (link.ariaCurrent = other === at ? "page" : null));
  leaving.abort();
  leaving = new AbortController();
  closeDialogs();
  fill(content, VIEWS[at][2]({ params: new URLSearchParams(query), signal: leaving.signal }));
}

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

function showFreezer() {
  const element = status.frozen
    ? button([icon("freeze"), "Resume"], resume, "primary")
    : button([icon("freeze"), "Freeze"], () => send("POST", "freeze"), "danger");
  element.title = status.frozen ? "Let agents act again" : "Refuse every action of every agent";
  if (freezer.hasChildNodes()) pause([element]);
  fill(freezer, element);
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

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = dataset.theme = isDark ? "light" : "dark";
}

document.documentElement.dataset.theme = localStorage.theme ?? "";
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  toast(
    isConnected ? String(event.reason?.message ?? event.reason) : "The dashboard has stopped.",
    "deny",
  );
});

try {
  await connect();
  const logo = h("img", { src: new URL("icon.svg", import.meta.url).href, alt: "" });
  const controls = h(
    "div",
    "controls",
    gate,
    h("div", "row", freezer, iconButton("theme", "Switch between light and dark", switchTheme)),
  );
  const sidebar = h(
    "header",
    "sidebar",
    h("div", "brand", logo, "sneck"),
    h("nav", { "aria-label": "Views" }, links),
    controls,
  );
  fill(document.body, sidebar, h("main", "", warnings, content), toasts);
  live(undefined, (now) => [now, isConnected], showState);
  live(undefined, (now) => now.frozen, showFreezer);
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
  addEventListener("hashchange", () => {
    show();
    scrollTo(0, 0);
    content.querySelector("h1")?.focus();
  });
  show();
} catch (error) {
  fill(
    document.body,
    h(
      "main",
      "alone",
      empty("warning", "The dashboard cannot start", error instanceof Error ? error.message : ""),
    ),
  );
}
