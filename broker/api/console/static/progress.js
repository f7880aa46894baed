// An explanation while it is being made.

import { ask, keep, look } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { address, breakable, detailOf, prose, shownIn, span, status } from "./parts.js";

const PACE_SECONDS = 0.2;
const OUTPUT_LINES = 40;
const WITHOUT_RECORDING = {
  passed: "The test passed, so there is no failure to explain.",
  hang: "It hangs outside the workspace's code.",
  unknown: "It failed before any of the workspace's code was recorded.",
};

function progressCard(session, signal) {
  const [state, title, clock, steps, outcome, trouble] = [h("span"), h("h1.mono"), h("span.dim"), h("ol", { "aria-live": "polite" }), h(".outcome"), h("")];
  const began = performance.now();
  const ticking = setInterval(() => fill(clock, span((performance.now() - began) / 1000)), 1000);
  signal.addEventListener("abort", () => clearInterval(ticking));
  let isCancelled = false;
  const cancel = async () => {
    isCancelled = true;
    fill(trouble);
    await ask("DELETE", `console/explanations/${session}`).then(() => (location.hash = "#/explain"), (problem) => ((isCancelled = false), shownIn(trouble)(problem)));
  };
  const stop = h("button", { onclick: cancel }, "Cancel");
  const link = h("a.button", { href: address(["sessions", session]) }, icon("run"), "Session");
  const element = h("section.card.progress", { "aria-label": "Progress" }, h(".line", state, clock), title, steps, outcome, trouble, h(".actions", stop, link));
  return {
    element,
    isCancelled: () => isCancelled,
    show({ target, detail, may_be_stopped: mayBeStopped }) {
      stop.hidden = !mayBeStopped;
      fill(state, status("explaining"));
      fill(title, breakable(target));
      // What follows a colon or a bracket changes as one step goes on.
      const step = detail?.split(/[:(,\d]/)[0].trim();
      if (!step) return;
      if (steps.lastChild?.dataset.step !== step) steps.append(h("li", { "data-step": step }));
      fill(steps.lastChild, icon("check"), h("span", detail));
    },
    end(words, output) {
      clearInterval(ticking);
      element.classList.add("over");
      fill(state, status("not explained"));
      fill(stop, "Close");
      fill(outcome, h("p.alert", { role: "alert" }, icon("warning"), h("span", prose(words))), output && h("pre", { tabindex: 0 }, output));
    },
  };
}

/** Shows a session's progress. Returns what to open next: a recording's id, the session's, or null for nothing. */
export async function awaitExplanation(main, session, signal) {
  const card = progressCard(session, signal);
  let picture;
  const watch = async () => {
    picture = await look("watch", { session, revision: picture?.revision, wait_seconds: 20 }, signal);
    if (picture.explained || picture.is_closed) return false;
    if (!card.element.isConnected) fill(main, h(".page.narrow", card.element));
    card.show(picture.is_explaining ? picture : { ...picture, detail: null });
    return picture.is_explaining;
  };
  try {
    await keep(watch, PACE_SECONDS, signal);
  } catch (problem) {
    // It has ended, and its last recording may have the explanation.
    if (problem.status !== 404) throw problem;
    picture = { is_closed: true };
  }
  if (card.isCancelled()) return null;
  if (picture.explained || picture.is_closed) return picture.explained ?? session;
  const why = picture.state === "failed" ? `The test could not be run: ${detailOf(picture)}` : "This session's run has no explanation.";
  const { output } = await look("look_at_output", { session, tail: OUTPUT_LINES }, signal);
  card.end(WITHOUT_RECORDING[picture.verdict] ?? why, output.text);
  return null;
}
