// Move a threshold or the cutoff, with its effect in view before it is applied.
import { get, showError } from "./app.js";
import { livePreview } from "./rule_list_preview.js";

// `close` runs on Cancel and Escape, and `applied` once the page shows the edit.
function mountMover(form, close, applied) {
  const field = form.elements.value;
  const preview = livePreview(form, form.dataset.preview, () => Object.fromEntries(new FormData(form)), field);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (await preview.apply()) applied();
  });
  form.addEventListener("reset", close);
  form.addEventListener("keydown", (event) => event.key === "Escape" && form.reset());
  // A date field would step whichever part has the caret, which is often the month.
  field.addEventListener("keydown", (event) => {
    const days = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (field.type !== "date" || !days || !field.value) return;
    event.preventDefault();
    field.stepUp(days);
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
  return function start() {
    field.focus();
    field.select();
    return preview.update();
  };
}

export function closeThreshold() {
  document.querySelector(".ordered tr.moving")?.remove();
  document.querySelector(".threshold[aria-expanded]")?.removeAttribute("aria-expanded");
}

export async function openThreshold(button) {
  const ruleRow = button.closest("tr");
  const { column, stored } = button.dataset;
  let html;
  try {
    html = await get("rule_list/threshold", { rule: ruleRow.dataset.id, column, stored });
  } catch (failure) {
    return showError(button, failure.error);
  }
  closeThreshold();
  button.setAttribute("aria-expanded", "true");
  const row = Object.assign(document.createElement("tr"), { className: "moving" });
  Object.assign(row.insertCell(), { colSpan: ruleRow.cells.length, innerHTML: html });
  ruleRow.after(row);
  function close() {
    closeThreshold();
    button.focus();
  }
  mountMover(row.querySelector("form"), close, () => document.getElementById(ruleRow.id)?.focus())();
}

export function mountCutoff(cutoff) {
  if (!cutoff) return;
  const button = cutoff.querySelector("#cutoff-button");
  const form = cutoff.querySelector("form");
  function setOpen(isOpen) {
    form.hidden = !isOpen;
    button.setAttribute("aria-expanded", isOpen);
  }
  function close() {
    setOpen(false);
    button.focus();
  }
  const start = mountMover(form, close, () => document.getElementById(button.id)?.focus());
  button.addEventListener("click", () => {
    setOpen(form.hidden);
    if (!form.hidden) start();
  });
  form.tabIndex = -1; // a click on its text keeps the focus inside
  cutoff.addEventListener("focusout", (event) => {
    if (event.relatedTarget && !cutoff.contains(event.relatedTarget)) setOpen(false);
  });
}
