// A team's dashboard: its views, its state and the freeze.

import { announce, get, isConnected, live, send, status } from "../api.js";
import { fill, h } from "../dom.js";
import { gate, showFailure, showFrame, showFreezer, warnings } from "../frame.js";
import { button, confirm, iconButton, notice } from "../parts.js";
import { policyEditor } from "../views/policy.js";
import { openTeamAction } from "./action.js";
import { activity } from "./activity.js";
import { machines } from "./machines.js";
import { questions } from "./questions.js";
import { isAdministrator, isSignedOut, signIn, signOut } from "./sign-in.js";

const POLL_MS = 3000;

/** @param {() => unknown} save */
function publisher(save) {
  const about = "Every connected machine takes it within seconds, and the others once they connect.";
  const ask = () => confirm("Publish this policy?", about, "Publish", save);
  return isAdministrator() ? button("Publish", ask, "primary") : h("button", { hidden: true });
}

/** @type {View} */
const policy = ({ signal }) =>
  policyEditor(signal, {
    about: "It holds on every machine. Try a draft against the team's past before it is published.",
    state: (file) => (file?.text ? `Version ${file.version}` : "None published yet"),
    saver: publisher,
    saved: "Published.",
    open: (action) => openTeamAction(action.machine, action.seq),
    depths: [5000, 25000, 100000],
    limits:
      "Only actions sent under `team: { payloads: true }` can be replayed. Members' own rules and approvals are left out.",
  });

/** @type {import("../frame.js").Views} */
const VIEWS = [
  ["machines", "Machines", machines],
  ["activity", "Activity", activity],
  ["questions", "Questions", questions],
  ["policy", "Policy", policy],
];

/** A draft outlives a sign-in that has ended, so the page is not reloaded by itself. */
let hasEnded = false;

async function refresh() {
  try {
    announce({ status: await get("status"), isConnected: true });
  } catch (error) {
    hasEnded = isSignedOut(error);
    announce({ isConnected: false });
  }
}

async function poll() {
  if (!document.hidden) await refresh();
  if (!hasEnded) setTimeout(poll, POLL_MS);
}

const resume = () => send("POST", "resume").then(refresh);
const freeze = () =>
  confirm(
    "Freeze every machine?",
    "Every action of every agent in the team is refused until an administrator resumes.",
    "Freeze all",
    () => send("POST", "freeze").then(refresh),
  );

function showState() {
  const { name, role } = status.team.person;
  const tone = !isConnected ? "deny" : status.frozen ? "flag" : "allow";
  fill(gate, h("span", `dot ${tone}`), h("span", { class: "clip", title: role }, name));
  fill(
    warnings,
    hasEnded
      ? notice("deny", "lock", "Your sign-in has ended.", button("Sign in", signOut, "small"))
      : !isConnected &&
          notice("deny", "warning", "The server does not answer. Machines still guard alone."),
    status.frozen &&
      notice("flag", "freeze", [h("b", "", "Frozen. "), "Every machine refuses every action."]),
  );
}

document.body.className = "team";
try {
  announce({ status: await signIn(), isConnected: true });
  showFrame(VIEWS, iconButton("leave", "Sign out", signOut));
  live(undefined, (now) => [now.frozen, isConnected, hasEnded], showState);
  live(
    undefined,
    (now) => now.frozen,
    () => isAdministrator() && showFreezer(freeze, resume),
  );
  setTimeout(poll, POLL_MS);
} catch (error) {
  showFailure(error);
}
