// Loads the page again when one of its files does not arrive. Chromium drops the requests that it is opening
// whenever a network of the machine comes or goes, as each sandbox's does.
{
  const MOST_RELOADS = 3;
  const reloads = history.state?.reloads ?? 0;
  let isWhole = true;
  addEventListener("error", ({ target }) => (isWhole &&= !target.matches?.("script, link[rel=stylesheet]")), true);
  addEventListener("load", () => {
    if (isWhole || reloads >= MOST_RELOADS) {
      if (reloads) history.replaceState(null, "");
      return;
    }
    history.replaceState({ reloads: reloads + 1 }, "");
    setTimeout(() => location.reload(), 300 * reloads);
  });
}
