// Why a test failed: the suspects, the source shaded by suspicion, and the chain to the failure.

import { latest, lookPatiently } from "./api.js";
import { chainPane } from "./chain.js";
import { fill, h, icon } from "./dom.js";
import { address, breakable, empty, navigate, note, panel, prose, status, value } from "./parts.js";
import { awaitExplanation } from "./progress.js";
import { binding } from "./recorded.js";
import { sourcePane } from "./source.js";

const VERDICTS = { "wrong value": "failed", error: "error", hang: "hangs", "set-up": "set-up failed", passed: "passed", unknown: "failed" };
const WITHOUT_PLACE = {
  passed: ["check", "The test passed", "There is no failure to explain."],
  hang: ["pause", "It hangs outside the workspace's code", "No recorded line was running when its time was up."],
  unknown: ["warning", "It failed in no code that was recorded", "It may have failed before any test began, or by its exit code alone."],
};
const SHADES = ["slightly suspect", "somewhat suspect", "suspect", "most suspect"];

/** From 1 to 4, or less for none. Each is a tenth as likely as the next. */
const shadeOf = (chance, most) => SHADES.length + Math.ceil(Math.log10(chance / most) - 0.5);

const momentIn = (recording, at) => address(["recordings", recording], { at: at === null ? "" : String(at) });

function top({ recording, passing_recording: passing, verdict, test, place }) {
  const facts = h("p.facts", place && h("bdi.mono", `${place.file}:${place.line}`), h("span.mono", recording));
  const actions = h(
    ".actions",
    h("a.button", { href: momentIn(recording, null) }, icon("tree"), "Walk the recording"),
    passing && h("a.button", { href: momentIn(passing, null) }, icon("check"), "The run that passed"),
  );
  return h("header.subject", h(".titles", h(".line", status(VERDICTS[verdict]), h("h1.mono", breakable(test ?? "Explanation"))), facts), actions);
}

function failure({ recording, at, place, message, expected, got, part, findings }) {
  const isTold = expected !== null && got !== null && !`${expected}${got}`.includes("...");
  const pair = (name, text) => text !== null && h("", h("dt", name), h("dd", value(text)));
  return h(
    "section.verdict",
    { "aria-label": "The failure" },
    h("a", { href: momentIn(recording, at), title: "Open this moment" }, h("code", place.code)),
    h("dl", pair("expected", expected), pair("got", got), pair("they differ in", part)),
    message && !isTold && h("pre.failure", { tabindex: 0 }, message),
    findings.map((finding) => h("p", prose(finding))),
  );
}

function suspectCard(suspect, index, recording, isChosen, onChoose) {
  const values = (title, bindings) => bindings.length > 0 && h("", h("dt", title), h("dd", bindings.map((variable) => binding(variable))));
  const head = h(
    "button",
    { onclick: onChoose, "aria-expanded": String(isChosen), "data-key": `suspect${index}` },
    h("span.rank", index + 1),
    h("bdi.place", `${suspect.file}:${suspect.line}`),
    h(`span.tag.${suspect.strength}`, suspect.strength),
    h("code", { title: suspect.code }, suspect.code),
  );
  const detail = isChosen && [
    h("ul", suspect.reasons.map((reason) => h("li", prose(reason)))),
    h("dl", values("used", suspect.inputs), values("made", suspect.outputs), values("when it passed", suspect.when_passing)),
    h("a.button", { href: momentIn(recording, suspect.at) }, icon("run"), "Open this moment"),
  ];
  return h("li.suspect", { class: isChosen && "chosen" }, head, detail);
}

function findingsOf(explanation, query, signal) {
  const { recording, suspects, suspicions, place, evidence, chain } = explanation;
  const list = h("ol");
  let chosen = null;

  function marksIn(file) {
    const most = Math.max(...suspicions.map((suspicion) => suspicion.chance));
    const shade = (line, level) => ({ line, kind: `shade${level}`, label: SHADES[level - 1] });
    const levels = new Map(suspicions.filter((suspicion) => suspicion.file === file).map((suspicion) => [suspicion.line, shadeOf(suspicion.chance, most)]));
    // A line that is named as a suspect is never left plain.
    for (const { line } of suspects.filter((suspect) => suspect.file === file)) levels.set(line, Math.max(levels.get(line) ?? 1, 1));
    const marks = [...levels].filter(([, level]) => level > 0).map((lineAndLevel) => shade(...lineAndLevel));
    if (place.file === file) marks.push({ line: place.line, kind: "failing", label: "it failed here" });
    if (chosen.file === file) marks.push({ line: chosen.line, kind: "chosen", caption: `${chosen.function} · line ${chosen.line}` });
    return marks;
  }

  const read = (part, until) => lookPatiently("look_at_recorded_source", { session: recording, ...part }, until);
  const source = sourcePane(read, latest(signal), marksIn);

  function choose(index) {
    chosen = suspects[index] ?? place;
    const onChoose = (number) => () => {
      navigate(["explain", recording], { suspect: number && number + 1 });
      choose(number);
      list.querySelector(`[data-key=suspect${number}]`).focus({ preventScroll: true });
    };
    fill(list, suspects.map((suspect, number) => suspectCard(suspect, number, recording, number === index, onChoose(number))));
    return source.visit(chosen.file, chosen.line);
  }

  const advice = !suspects.length ? "No line stands out." : suspects[0].strength === "weak" && "The evidence is weak, so read these as leads.";
  const gathered = evidence.length > 0 && h(".evidence", h("h3", "Evidence"), h("ul", evidence.map((sentence) => h("li", prose(sentence)))));
  const swatches = SHADES.map((_, index) => h(`span.swatch.shade${index + 1}`));
  source.element.append(h("footer.legend", { "aria-hidden": "true" }, "less suspect", swatches, "more"));
  const element = h(".explained", panel("suspects", "Suspects", h(".body", advice && note(advice), list, gathered)), source.element, chain.length > 0 && chainPane(explanation));
  const asked = Number(query.get("suspect")) - 1;
  return { element, begin: () => choose(suspects[asked] ? asked : 0) };
}

export async function explanationPage(main, { id, query, signal, entitle }) {
  const wanted = id.includes(":") ? id : await awaitExplanation(main, id, signal);
  if (!wanted) return;
  const explanation = await lookPatiently("look_at_explanation", { session: wanted }, signal);
  navigate(["explain", explanation.recording], Object.fromEntries(query));
  entitle(explanation.test ?? explanation.recording);
  if (!explanation.place) {
    const [symbol, title, words] = WITHOUT_PLACE[explanation.verdict] ?? WITHOUT_PLACE.unknown;
    fill(main, top(explanation), empty(symbol, title, h("p", words), explanation.findings.map((finding) => h("p", prose(finding)))));
    return;
  }
  const findings = findingsOf(explanation, query, signal);
  fill(main, top(explanation), failure(explanation), findings.element);
  await findings.begin();
}
