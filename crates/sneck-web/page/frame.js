// The frame around every view: navigation, the freeze, the theme, and room for warnings.

import { isConnected, status } from "./api.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { address, button, closeDialogs, empty, iconButton, pause, toast, toasts } from "./parts.js";

/** @typedef {[name: import("./icons.js").Icon, title: string, view: View, aside?: Child][]} Views */

export const [gate, warnings] = [h("p", "gate"), h("div", "warnings")];
const freezer = h("div", "grow");

export const brand = () =>
  h("div", "brand", h("img", { src: new URL("icon.svg", import.meta.url).href, alt: "" }), "sneck");

/**
 * @param {Views} views
 * @param {Child[]} tools
 */
export function showFrame(views, ...tools) {
  const links = views.map(([name, title, , aside]) =>
    h("a", { href: address(name) }, icon(name), h("span", "name", title), aside),
  );
  const content = h("div", "view");
  let leaving = new AbortController();
  const show = () => {
    const [path, query] = location.hash.split(/\?(.*)/);
    const at = Math.max(
      0,
      views.findIndex(([name]) => address(name) === path),
    );
    links.forEach((link, other) => (link.ariaCurrent = other === at ? "page" : null));
    leaving.abort();
    leaving = new AbortController();
    closeDialogs();
    fill(content, views[at][2]({ params: new URLSearchParams(query), signal: leaving.signal }));
  };
  const theme = iconButton("theme", "Switch between light and dark", switchTheme);
  const sidebar = h(
    "header",
    "sidebar",
    brand(),
    h("nav", { "aria-label": "Views" }, links),
    h("div", "controls", gate, h("div", "row", freezer, theme, tools)),
  );
  fill(document.body, sidebar, h("main", "", warnings, content), toasts);
  addEventListener("hashchange", () => {
    show();
    scrollTo(0, 0);
    content.querySelector("h1")?.focus();
  });
  show();
}

/**
 * @param {() => unknown} freeze
 * @param {() => unknown} resume
 */
export function showFreezer(freeze, resume) {
  const element = status.frozen
    ? button([icon("freeze"), "Resume"], resume, "primary")
    : button([icon("freeze"), "Freeze"], freeze, "danger");
  element.title = status.frozen ? "Let agents act again" : "Refuse every action of every agent";
  if (freezer.hasChildNodes()) pause([element]);
  fill(freezer, element);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export function showFailure(error) {
  const failure = empty("warning", "The dashboard cannot start", messageOf(error));
  fill(document.body, h("main", "alone", failure));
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
  toast(isConnected ? messageOf(event.reason) : "The dashboard has stopped.", "deny");
});
