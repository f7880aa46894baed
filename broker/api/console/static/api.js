// Requests to the broker. Each sends the cookie, and the key without which the cookie opens nothing.

export const KEY = "console-key";

export class Problem extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }

  /** Whether the same request may well work in a moment. */
  get isPassing() {
    // The broker's own "timeout" is of a program that does not answer, and may never.
    return this.code !== "timeout" && (this.status === 0 || this.status === 429 || this.status > 500);
  }
}

export function storedKey() {
  try {
    return localStorage.getItem(KEY);
  } catch {
    return null;
  }
}

export async function send(method, path, { body, signal, bearer } = {}) {
  const key = storedKey() ?? "";
  const headers = bearer ? { Authorization: `Bearer ${bearer}` } : { "X-Console-Key": key };
  if (body) headers["Content-Type"] = "application/json";
  let response;
  try {
    response = await fetch(`/api/v1/${path}`, { method, headers, signal, body: body && JSON.stringify(body) });
  } catch {
    signal?.throwIfAborted();
    throw new Problem(0, "unreached", "The broker does not answer. Check that it is running.");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = error?.message ?? `The broker, or a proxy before it, answered ${response.status}.`;
  // A late answer to an earlier sign-in says nothing of this one.
  if (response.status === 401 && !bearer && key === storedKey()) {
    dispatchEvent(new CustomEvent("signed-out", { detail: error?.message.startsWith("Send ") ? "" : message }));
  }
  throw new Problem(response.status, error?.code, message);
}

export async function ask(method, path, options = {}) {
  const response = await send(method, path, options);
  if (response.status === 204) return null;
  return response.json().catch(() => {
    options.signal?.throwIfAborted();
    throw new Problem(0, "unreached", "The broker's answer broke off.");
  });
}

export const get = (path, signal) => ask("GET", path, { signal });
export const look = (name, body, signal) => ask("POST", `console/look/${name}`, { body, signal });

/** Waits out an outage, so that a pane is not left with an error once that is over. */
async function patiently(request, signal) {
  let answer;
  await keep(async () => ((answer = await request()), false), 0, signal);
  return answer;
}

export const getPatiently = (path, signal) => patiently(() => get(path, signal), signal);
export const lookPatiently = (name, body, signal) => patiently(() => look(name, body, signal), signal);

/** Waits that long, and then for as long as the tab is hidden. */
export async function rest(seconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  while (document.hidden && !signal.aborted) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
  signal.throwIfAborted();
}

/** Calls `step` until it returns false, through outages. Any other problem ends it. */
export async function keep(step, seconds, signal) {
  let failures = 0;
  const tell = (problem) => {
    if (problem || failures) dispatchEvent(new CustomEvent("outage", { detail: problem }));
    failures = problem ? failures + 1 : 0;
  };
  try {
    for (;;) {
      try {
        if ((await step()) === false) return;
        tell(null);
      } catch (problem) {
        if (!problem.isPassing) throw problem;
        tell(problem);
      }
      await rest(failures ? Math.min(failures, 5) : seconds, signal);
    }
  } finally {
    tell(null);
  }
}

/** For a part of a page of which only the latest request counts: each call gives a signal, and ends the last. */
export function latest(signal) {
  let last;
  return () => {
    last?.abort();
    last = new AbortController();
    return AbortSignal.any([signal, last.signal]);
  };
}
