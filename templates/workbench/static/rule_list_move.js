// Move a threshold or the cutoff, with its effect in view before it is applied.
import { get } from "./app.js";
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

// The form opens without waiting for the server, so that no key typed after the click is lost.
export function openThreshold(button) {
  const ruleRow = button.closest("tr");
  const { column, stored, name, step } = button.dataset;
  const form = document.getElementById("threshold-form").content.firstElementChild.cloneNode(true);
  form.elements.column.value = column;
  form.elements.stored.value = stored;
  form.querySelector("label b").textContent = name;
  form.querySelector(".present-value").textContent = button.textContent;
  Object.assign(form.elements.value, step ? { type: "number", step } : { type: "date" });
  form.elements.value.defaultValue = button.textContent;

  closeThreshold();
  button.setAttribute("aria-expanded", "true");
  const row = Object.assign(document.createElement("tr"), { className: "moving" });
  Object.assign(row.insertCell(), { colSpan: ruleRow.cells.length }).append(form);
  ruleRow.after(row);
  // The form grows as its preview arrives. The field matters most, so it comes into view last.
  new ResizeObserver(() => {
    for (const element of [row, form.elements.value]) element.scrollIntoView({ block: "nearest" });
  }).observe(form);

  function close() {
    closeThreshold();
    button.focus();
  }
  mountMover(form, close, () => document.getElementById(ruleRow.id)?.focus())();
  get("rule_list/sharing", { rule: ruleRow.dataset.id, column, stored }).then(
    (sentence) => (form.querySelector(".shared").textContent = sentence),
    () => {}, // the preview reports the same failure
  );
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
