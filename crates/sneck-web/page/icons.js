// Line icons on a 24-unit grid.

import { svg } from "./dom.js";

const CIRCLE = "M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18";

const PATHS = {
  activity: "M3 12h4l2.500-7 5 14 2.500-7h4",
  approvals: "M4 13l2.500-8h11l2.500 8v6H4zM4 13h4.500l1.500 2.500h4l1.500-2.500H20",
  sessions:
    "M6 4a2 2 0 1 0 0 4a2 2 0 1 0 0-4M6 16a2 2 0 1 0 0 4a2 2 0 1 0 0-4M6 8v8M12 6h8M12 12h5M12 18h8",
  agents: "M4 5h16v6H4zM4 13h16v6H4zM7.500 8h.1M7.500 16h.1",
  policy: "M6 3h8l5 5v13H6zM14 3v5h5M9.500 13h6M9.500 17h4",
  insights: "M4 4v16h16M9 16v-5M13.500 16V7M18 16v-3",
  log: "M12 3l8 3v6c0 4.500-3.500 7.500-8 9c-4.500-1.500-8-4.500-8-9V6zM8.500 12l2.500 2.500 4.500-5",
  machines: "M5 5h14v10H5zM2.500 19h19",
  questions: `${CIRCLE}M9.500 9.500a2.500 2.500 0 1 1 3.500 2.300c-.7.300-1 .9-1 1.700M12 16.800v.1`,
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  allow: "M5 12.500l4.500 4.500L19 7.500",
  flag: "M6 21V4h12l-2.500 4.500L18 13H6",
  contain: "M5 5h14v14H5zM10 10h4v4h-4z",
  ask: "M9 6v12M15 6v12",
  deny: `${CIRCLE}M5.700 5.700l12.600 12.600`,
  warning: "M12 4l9.500 16h-19zM12 10.500v4M12 17.300v.1",
  freeze:
    "M12 3v18M4.200 7.500l15.600 9M19.800 7.500l-15.600 9M9.500 4l2.500 2.500L14.500 4M9.500 20l2.500-2.500 2.500 2.500",
  search: "M10.500 4a6.500 6.500 0 1 0 0 13a6.500 6.500 0 1 0 0-13M15.500 15.500L20 20",
  close: "M6 6l12 12M18 6L6 18",
  theme: `${CIRCLE}M12 3v18M12 8l6-2M12 13l8.500-3M12 18l8.500-3`,
  arrow: "M4 12h15M13.500 6.500L19 12l-5.500 5.500",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  prompt: "M4 5h16v11H10l-4 4v-4H4z",
  copy: "M9 9h11v11H9zM15 5.500V4H4v11h1.500",
  plus: "M12 5v14M5 12h14",
  undo: "M9 4.500L4 9.500l5 5M4 9.500h10.500a5 5 0 0 1 0 10H11",
  wallet: "M4 7h16v12H4zM4 7l12-3v3M16 13h.1",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
