// The Code tab: choosing a dialect, verifying, copying and downloading.
import { get, part, post, refresh, showError } from "./app.js";
import { download, enableCopying } from "./copying.js";

part("code", {
  mounted(section) {
    const dialect = section.querySelector("#code-dialect");
    const verifyButton = section.querySelector("#code-verify");
    const verdicts = section.querySelector("#code-verdicts");
    enableCopying(section);

    dialect.addEventListener("change", async () => {
      try {
        await post("code/dialect", { dialect: dialect.value });
        await Promise.all([refresh("code"), refresh("export")]);
      } catch ({ error }) {
        showError(null, error);
      }
    });

    verifyButton.addEventListener("click", async () => {
      if (verdicts.ariaBusy === "true") return;
      verdicts.ariaBusy = "true";
      verdicts.textContent = "Running the code…";
      try {
        verdicts.innerHTML = await get("code/verify", { dialect: dialect.value });
      } catch ({ error }) {
        verdicts.textContent = error;
      }
      verdicts.ariaBusy = "false";
    });

    for (const button of section.querySelectorAll("[data-download]")) {
      button.addEventListener("click", () =>
        download(`export/${button.dataset.download}`, { dialect: dialect.value })
          .catch(({ error }) => showError(null, error)));
    }
  },
});
