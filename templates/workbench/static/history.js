// The History tab: going to a step, and taking the commands.
import { part, post, showError } from "./app.js";
import { download, enableCopying } from "./copying.js";

function report(refusal) {
  if (!refusal.isStale) showError(null, refusal.error);
}

part("history", {
  mounted(section) {
    enableCopying(section);
    for (const button of section.querySelectorAll("[data-step]:not([aria-disabled])")) {
      const position = Number(button.dataset.step);
      button.addEventListener("click", () => post("history/go", { position }).catch(report));
    }
    section
      .querySelector("#history-start")
      ?.addEventListener("click", () => download("history/start").catch(report));
    section.querySelector("[aria-current] button").scrollIntoView({ block: "nearest" });
  },
});
