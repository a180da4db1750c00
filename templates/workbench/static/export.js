// The Export menu. It stays open until a file has arrived, so that a refusal is seen in place.
import { part, post, refresh, showError } from "./app.js";
import { download } from "./copying.js";

part("export", {
  mounted(section) {
    const menu = section.querySelector("#export-menu");
    const buttons = [...menu.querySelectorAll("[data-download]")];
    const dialect = menu.querySelector("#export-dialect");
    const dbtSource = menu.querySelector("#export-dbt-source");

    async function exportWith(button) {
      if (button.ariaDisabled === "true" || button.ariaBusy === "true") return;
      const refusal = button.parentElement.querySelector(".export-refusal");
      const parameters = { dialect: dialect.value, select: dbtSource.value };
      refusal.textContent = "";
      button.ariaBusy = "true";
      try {
        await download(`export/${button.dataset.download}`, parameters);
        if (menu.isConnected) menu.togglePopover(false);
      } catch ({ error }) {
        refusal.textContent = error;
      }
      button.ariaBusy = "false";
    }

    menu.addEventListener("beforetoggle", () => {
      menu.style.top = `${section.querySelector("#export-open").getBoundingClientRect().bottom + 6}px`;
    });
    for (const button of buttons) button.addEventListener("click", () => exportWith(button));
    dialect.addEventListener("change", () =>
      post("code/dialect", { dialect: dialect.value })
        .then(() => refresh("code"))
        .catch(({ error }) => showError(null, error)));
    dbtSource.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") exportWith(menu.querySelector("#export-dbt"));
    });
    menu.addEventListener("keydown", (event) => {
      const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!move || !buttons.includes(event.target)) return;
      event.preventDefault();
      buttons.at((buttons.indexOf(event.target) + move) % buttons.length).focus();
    });
  },
});
