// Signing in, by OpenID Connect or with a token. Only this origin can read where the token is kept.

import { get, send, status, useToken } from "../api.js";
import { fill, h } from "../dom.js";
import { brand, messageOf } from "../frame.js";
import { button, notice, prose } from "../parts.js";

const redirect = `${location.origin}/`;

export const isAdministrator = () => status.team.person.role === "administrator";

/** @param {unknown} error */
export const isSignedOut = (error) => error instanceof Error && error.cause === 401;

export async function signOut() {
  localStorage.removeItem("token");
  await send("POST", "sign-out").finally(() => location.reload());
}

/**
 * @param {string} token
 * @returns {Promise<Status>}
 */
async function enter(token) {
  // No header can hold what a paste may bring along.
  const plain = token.replace(/[^!-~]/g, "");
  useToken(plain);
  const found = await get("status");
  localStorage.token = plain;
  return found;
}

async function goToProvider() {
  const { url, ...kept } = await send("POST", "sign-in/begin", { redirect });
  sessionStorage.signIn = JSON.stringify({ ...kept, hash: location.hash });
  location.assign(url);
}

/**
 * The token that the address leads to, if any. It leaves the address and the history at once.
 * @returns {Promise<string | undefined>}
 */
async function tokenFromAddress() {
  const [answer, given] = [new URLSearchParams(location.search), /^#token=(.*)/.exec(location.hash)];
  if (given) history.replaceState(null, "", "/");
  if (!answer.has("state")) return given?.[1];
  const { state, verifier, hash = "" } = JSON.parse(sessionStorage.signIn ?? "{}");
  sessionStorage.removeItem("signIn");
  history.replaceState(null, "", `/${hash}`);
  if (answer.get("state") !== state) throw new Error("That sign-in was not begun in this tab.");
  const code = answer.get("code");
  if (!code) {
    throw new Error(`The provider refused: ${answer.get("error_description") ?? answer.get("error")}`);
  }
  return (await send("POST", "sign-in/finish", { redirect, code, verifier })).token;
}

/** Resolves with the first status. */
export async function signIn() {
  const trouble = h("div", { class: "stack", role: "alert" });
  /** @param {unknown} error */
  const show = (error) => fill(trouble, notice("deny", "warning", prose(messageOf(error))));
  try {
    const token = (await tokenFromAddress()) ?? localStorage.token;
    if (token) return await enter(token);
  } catch (error) {
    if (isSignedOut(error)) localStorage.removeItem("token");
    show(error);
  }
  const { provider } = await get("sign-in");
  /** @type {Promise<Status>} */
  const entered = new Promise((resolve) => {
    const token = h("input", { type: "password", autocomplete: "off", required: true });
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      enter(token.value).then(resolve, show);
    };
    const form = h(
      "form",
      { class: "stack", onsubmit },
      h("label", "stack tight", "Token", token),
      h("p", "muted", prose("An administrator makes one with `sneck-team token create`.")),
      h("button", `button ${provider ? "" : "primary"}`, "Sign in with the token"),
    );
    const other =
      provider && button(`Sign in with ${provider}`, () => goToProvider().catch(show), "primary");
    const panel = h("div", "card sign-in", brand(), h("h1", "", "Sign in"), trouble, other, form);
    fill(document.body, h("main", "alone", panel));
  });
  return entered;
}
