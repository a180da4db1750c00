// The inspector: choosing a column to split on, filtering the columns, and the sample of rows.
import { get, part, showError } from "./app.js";
import { returnToTree, runWaitingKey } from "./inspector_keys.js";
import { startSplitEditor } from "./inspector_split.js";

// Text that is being typed, which must outlive the refresh after the previous field's edit.
let unsent = null;
let shownId = null;

part("inspector", {
  followsSelection: true,
  mounted(section) {
    const inspector = section.querySelector(".inspector");
    if (!inspector) return;
    if (inspector.dataset.at !== shownId) inspector.scrollTop = 0;
    shownId = inspector.dataset.at;
    inspector.addEventListener("click", ({ target }) => {
      const button = target.closest("button");
      if (button?.matches("[data-open-column]")) openColumn(inspector, button);
      if (button?.matches(".open-sample")) openSample(inspector, button);
    });
    for (const input of inspector.querySelectorAll(".rule-fields :is(input, textarea)")) watchField(input);
    const ranking = inspector.querySelector(".ranking");
    ranking?.addEventListener("input", ({ target }) => filterColumns(ranking, target.value));
    ranking?.addEventListener("keydown", (event) => stepThroughColumns(ranking, event));
    inspector.addEventListener("keydown", ({ key, target }) => {
      const isHandled = target.closest(".split-editor, dialog, .rule-fields form") || (target.type === "search" && target.value);
      if (key === "Escape" && !isHandled) returnToTree();
    });
    runWaitingKey();
  },
});

// Leaving a field keeps what was typed there, as pressing Enter does. Escape takes it back.
function watchField(input) {
  const key = `${input.id} ${input.form.dataset.prefix}`;
  if (unsent?.key === key) input.value = unsent.text;
  input.addEventListener("input", () => (unsent = { key, text: input.value }));
  input.form.addEventListener("submit", () => (unsent = null));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && input.matches("textarea") && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      input.form.requestSubmit();
    }
    if (event.key !== "Escape") return;
    unsent = null;
    input.form.reset();
    showError(input, null);
  });
  // Later, because a field also loses the focus when the inspector is replaced.
  input.addEventListener("blur", () => setTimeout(submitUnsent));

  function submitUnsent() {
    if (!input.isConnected || !document.hasFocus() || unsent?.key !== key) return;
    unsent = null;
    if (input.value !== input.defaultValue) input.form.requestSubmit();
  }
}

function filterColumns(ranking, text) {
  const wanted = text.trim().toLowerCase();
  const buttons = [...ranking.querySelectorAll("[data-open-column]")];
  for (const button of buttons) {
    button.hidden = !button.dataset.openColumn.toLowerCase().includes(wanted);
  }
  ranking.querySelector(".no-match").hidden = buttons.some((button) => !button.hidden);
}

function stepThroughColumns(ranking, event) {
  if (event.key === "Enter" && event.target.matches("input")) {
    ranking.querySelector("[data-open-column]:not([hidden])")?.click();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const stops = [...ranking.querySelectorAll("input, [data-open-column]:not([hidden])")];
  stops[stops.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}

async function fetchBeside(button, path, parameters) {
  showError(button, null);
  try {
    return await get(path, parameters);
  } catch (refusal) {
    showError(button, refusal.error ?? refusal.message);
    return null;
  }
}

async function openColumn(inspector, button) {
  const parameters = { at: inspector.dataset.at, column: button.dataset.openColumn };
  const html = await fetchBeside(button, "inspector/column", parameters);
  if (html === null || !inspector.isConnected) return;
  const overview = inspector.querySelector(".overview");
  inspector.querySelector(".split-editor")?.remove();
  overview.insertAdjacentHTML("afterend", html);
  overview.hidden = true;
  inspector.scrollTop = 0;
  const editor = inspector.querySelector(".split-editor");
  startSplitEditor(editor, parameters, () => {
    editor.remove();
    overview.hidden = false;
    button.focus();
  });
}

async function openSample(inspector, button) {
  const html = await fetchBeside(button, "inspector/sample", { at: inspector.dataset.at });
  if (html === null || !inspector.isConnected) return;
  const dialog = inspector.querySelector("dialog");
  dialog.innerHTML = html;
  dialog.querySelector("button").onclick = () => dialog.close();
  dialog.onclick = ({ target }) => target === dialog && dialog.close();
  dialog.showModal();
}
