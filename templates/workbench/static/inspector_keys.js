// The keys that act on the selected node, and the way between the tree and the inspector.
import { edit, selected } from "./app.js";

// A key may come before the inspector has caught up with the selection.
let waiting = null;

export function returnToTree() {
  document.querySelector('[role=treeitem][tabindex="0"]')?.focus({ preventScroll: true });
}

export function runWaitingKey() {
  const inspector = document.querySelector(".inspector");
  if (waiting?.at !== selected()) waiting = null;
  if (!waiting || inspector?.dataset.at !== waiting.at) return;
  const { action } = waiting;
  waiting = null;
  action(inspector);
}

function onceShown(action) {
  waiting = { at: selected(), action };
  runWaitingKey();
}

function focusFirst(inspector, ...selectors) {
  selectors.map((selector) => inspector.querySelector(selector)).find(Boolean)?.focus();
}

function enter(inspector) {
  focusFirst(inspector, ".split-editor .back", ".part-actions button", ".open-sample");
}

async function press(inspector, key) {
  if (inspector.querySelector(".split-editor")) return;
  const button = inspector.querySelector(`[data-key="${key}"]`);
  if (button?.dataset.edit) {
    if (await edit({ [button.dataset.edit]: button.dataset.value }, button)) returnToTree();
  } else if (button) button.click();
  else if (key === "s") focusFirst(inspector, ".ranking input", ".ranked");
}

document.addEventListener("inspect", () => onceShown(enter));
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || !/^[sbgp]$/i.test(key)) return;
  const isForRules = target === document.body || target.closest("#panel-rules");
  if (!isForRules || document.getElementById("panel-rules").hidden) return;
  if (target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  onceShown((inspector) => press(inspector, key.toLowerCase()));
});
