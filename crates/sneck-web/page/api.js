// Requests, and the event stream that tells views when to ask again.

let token = new URLSearchParams(location.search).get("token") ?? "";

/** How long a view rests between refreshes, however fast the log grows. */
const REST_MS = 500;

/**
 * A team's dashboard has its token from a sign-in, not from its address.
 * @param {string} given
 */
export function useToken(given) {
  token = given;
}

/**
 * A refusal in plain text has its status as the error's `cause`.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function send(method, path, body) {
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: method === "GET" ? null : JSON.stringify(body ?? {}),
  });
  if (response.headers.get("content-type") !== "application/json") {
    throw new Error((await response.text()) || response.statusText, { cause: response.status });
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/**
 * @param {string} path
 * @param {Record<string, string | number | null | undefined>} query empty values are left out
 */
export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  return send("GET", `${path}?${new URLSearchParams(given.map(([key, it]) => [key, `${it}`]))}`);
}

const changes = new EventTarget();

/** @type {Status} */
export let status;
export let isConnected = true;

/** @param {{ status?: Status, isConnected: boolean }} news */
export function announce(news) {
  [status, isConnected] = [news.status ?? status, news.isConnected];
  changes.dispatchEvent(new Event("change"));
}

/**
 * Resolves with the first status. A browser opens only six connections to a server, so one tab
 * reads the stream for all, and another takes over when it closes.
 */
export function connect() {
  const tabs = new BroadcastChannel(token);
  let isReader = false;
  return new Promise((resolve, reject) => {
    /** @type {typeof announce} */
    const take = (news) => {
      announce(news);
      if (status) resolve(status);
      else if (!isConnected) get("status").then(() => location.reload(), reject);
    };
    /** @type {typeof take} */
    const share = (news) => (take(news), tabs.postMessage(news));
    tabs.onmessage = ({ data }) => {
      if (data !== "hello") take(data);
      else if (isReader) tabs.postMessage({ status, isConnected });
    };
    tabs.postMessage("hello");
    navigator.locks.request(token, () => {
      isReader = true;
      const stream = new EventSource(`/api/events?token=${encodeURIComponent(token)}`);
      stream.addEventListener("status", ({ data }) =>
        share({ status: JSON.parse(data), isConnected: true }),
      );
      stream.addEventListener("error", () => share({ isConnected: false }));
      return new Promise(() => {});
    });
  });
}

/**
 * Runs `refresh` now and whenever what `watched` picks has changed, one run at a time.
 * @param {AbortSignal | undefined} signal
 * @param {(status: Status) => unknown} watched
 * @param {() => unknown} refresh
 */
export function live(signal, watched, refresh) {
  let [shown, isBusy] = ["", false];
  const latest = () => JSON.stringify([watched(status)]);
  const catchUp = async () => {
    if (isBusy) return;
    isBusy = true;
    try {
      while (shown !== latest() && !signal?.aborted) {
        shown = latest();
        const request = refresh();
        if (request instanceof Promise) {
          await request;
          await new Promise((resolve) => setTimeout(resolve, REST_MS));
        }
      }
    } finally {
      isBusy = false;
    }
  };
  changes.addEventListener("change", catchUp, { signal });
  catchUp();
}
