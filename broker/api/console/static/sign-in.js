// Signing in, with a token or with a link.

import { KEY, Problem, ask } from "./api.js";
import { fill, h } from "./dom.js";
import { field, navigate, prose, shownIn, snippet } from "./parts.js";

export const brand = () =>
  h("span.brand", h("img", { src: "/console/icon.svg", alt: "", width: 20, height: 20 }), "debug-broker");

async function signIn(bearer) {
  if (!/^[!-~]+$/.test(bearer)) {
    throw new Problem(400, "invalid_request", "A token is one word of plain characters. Paste it again.");
  }
  try {
    localStorage.setItem("theme", document.documentElement.dataset.theme ?? "");
  } catch {
    throw new Problem(400, "invalid_request", "Let this site keep cookies and data, and try again.");
  }
  localStorage.setItem(KEY, (await ask("POST", "console/sign-in", { bearer })).key);
}

/** A link waits for a click, since some previews and mail scanners run a page's scripts. */
export function signInPage(main, link, why, done) {
  const trouble = h("");
  const token = h("input.mono", { type: "password", required: true, autocomplete: "off", placeholder: "dbk_…" });
  const button = h("button.primary", link ? "Continue" : "Sign in");
  let isBusy = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    fill(trouble);
    // A link stays in the address until it is spent, so that a reload does not lose it.
    const forgetLink = () => link && navigate(["sessions"]);
    await signIn(link || token.value.trim()).then(() => (forgetLink(), done()), (problem) => {
      if (!link || problem.status !== 401) return shownIn(trouble)(problem);
      forgetLink();
      signInPage(main, null, problem.message, done);
    });
    isBusy = false;
  };
  const form = h(
    "form.card",
    { onsubmit, oninput: () => fill(trouble) },
    h("h1", "Sign in"),
    why && h("p.notice", { role: "status" }, prose(why)),
    link ? h("p", "This link works once. Continue only if you asked for it yourself.") : field("Token", token),
    trouble,
    button,
    !link && h(".aside", h("p", "Or get a one-time link from a terminal:"), snippet("debug-broker console", "the command")),
  );
  fill(main, h(".sign-in", brand(), form));
  (link ? button : token).focus();
}
