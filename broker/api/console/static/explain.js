// Choosing a workspace and one of its tests, to have its failure explained.

import { ask, latest, lookPatiently } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { explanationLink } from "./lists.js";
import { address, breakable, count, empty, heading, loading, navigate, note, shownIn } from "./parts.js";
import { time } from "./times.js";

const MOST_RECENT = 5;
const TYPING_MS = 250;

function testsOf(workspace, signal) {
  const [list, turn] = [h("", loading()), latest(signal)];
  const filter = h("input", { type: "search", placeholder: "Filter by file", "aria-label": "Filter by file", hidden: true });
  let [isStarting, typing] = [false, null];

  async function explain(test, button) {
    if (isStarting) return;
    isStarting = button.disabled = true;
    list.querySelector(".refused")?.remove();
    try {
      const { session } = await ask("POST", "console/explanations", { body: { workspace, test }, signal });
      location.hash = address(["explain", session]);
    } catch (problem) {
      const trouble = h(".refused");
      button.after(trouble);
      shownIn(trouble)(problem);
    }
    isStarting = button.disabled = false;
  }

  function choice(test, label, action, name) {
    const button = h("button.choice", { onclick: () => explain(test, button), "aria-label": name }, h("bdi.mono", breakable(label)), h("span.link", action, icon("chevron")));
    return button;
  }

  const group = ({ file, tests }) =>
    h(
      ".tests",
      choice(file, file, "First failure", `Explain the first failure in ${file}`),
      tests.map((name) => choice(`${file}::${name}`, name, "Explain", `Explain ${name}`)),
    );

  async function read(place, start) {
    const text = filter.value.trim();
    const { files, total } = await lookPatiently("look_at_tests", { workspace, text, start }, turn());
    const [end, rest] = [start + files.length, h("")];
    const onclick = () => read(rest, end).catch(shownIn(rest));
    fill(rest, end < total && h("button.quiet.more", { onclick }, `${count(total - end, "more file")}…`));
    if (end < total) filter.hidden = false;
    const nothing = text ? "No file of tests has that in its path." : "No file here is named like a test, as test_cart.py or cart.test.js is.";
    fill(place, total ? [files.map(group), rest] : note(nothing));
  }

  const search = () => read(list, 0).catch(shownIn(list));
  filter.addEventListener("input", () => (clearTimeout(typing), (typing = setTimeout(search, TYPING_MS))));
  search();
  return [h("header", h("h2", "Tests in ", h("bdi", workspace)), filter), list];
}

async function recent(element, signal) {
  const { recordings } = await lookPatiently("look_at_recordings", {}, signal);
  const row = (recording) => h("li", explanationLink(recording), h("p.facts", h("bdi", recording.workspace), h("span", recording.verdict), recording.created && time(recording.created)));
  const explained = recordings.filter((recording) => recording.verdict).slice(0, MOST_RECENT);
  fill(element, explained.length > 0 && h("section.card.recent", { "aria-label": "Explained lately" }, h("header", h("h2", "Explained lately")), h("ol", explained.map(row))));
}

export async function explainPage(main, { me, query, signal }) {
  const [picker, lately, tests, turn] = [h(""), h(""), h("section.card.picker", { "aria-label": "Tests" }), latest(signal)];
  const { workspaces } = await lookPatiently("look_at_workspaces", {}, signal);
  fill(main, h(".page", heading("Explain a failure", "Choose a test that fails. It is run in a sandbox, and traced back to the likeliest cause."), picker, lately));
  if (me.role === "observer") {
    fill(picker, h(".card", empty("refusal", "Your role only reads", h("p", "Running a test needs a developer's token. Ask the broker's admin for one."))));
  } else if (!workspaces.length) {
    fill(picker, h(".card", empty("tree", "No workspace", h("p", "To upload a project, run ", h("code", "debug-broker sync"), " in its folder."))));
  } else {
    const first = workspaces.includes(query.get("workspace")) ? query.get("workspace") : workspaces[0];
    const choose = (workspace) => fill(tests, testsOf(workspace, turn()));
    const option = (workspace) => {
      const onchange = () => (navigate(["explain"], { workspace }), choose(workspace));
      return h("label", h("input.unseen", { type: "radio", name: "workspace", checked: workspace === first, onchange }), h("bdi", workspace));
    };
    const choices = h(".choices", { role: "radiogroup", "aria-label": "Workspace" }, workspaces.map(option));
    fill(picker, h(".connect", h(".field", h("span", "Workspace"), choices), tests));
    choose(first);
  }
  await recent(lately, signal);
}
