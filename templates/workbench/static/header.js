// Undo, redo and save, and the keyboard shortcuts of the whole page.
import { notify, part, post, refresh, showError, showTab } from "./app.js";
import { saveAs } from "./copying.js";

const byId = (id) => document.getElementById(id);
const title = document.title;
const actions = {
  undo: () => travel("undo"),
  redo: () => travel("redo"),
  keys: () => byId("keys-dialog").showModal(),
  save,
  reference: () => post("header/reference").then(() => refresh("header")),
};

async function run(name) {
  if (!byId(name) || byId(name).disabled) return;
  try {
    await actions[name]();
  } catch (refusal) {
    showError(null, refusal.error);
  }
}

async function travel(direction) {
  const { step } = await post(direction);
  notify([`${direction === "undo" ? "Undone" : "Redone"}: ${step}`]);
}

async function save() {
  let reply = await post("save");
  if (reply.conflict) {
    if (!(await mayReplace(reply.conflict))) return;
    reply = await post("save", { replace: true });
  }
  if (reply.download) saveAs(reply.download, new Blob([reply.text]));
  else notify([`Saved to ${reply.saved}`]);
  await refresh("header");
}

function mayReplace(reason) {
  const dialog = byId("replace-dialog");
  byId("replace-reason").textContent = reason;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "replace"), { once: true });
  });
}

function actionOf(event) {
  const key = event.key.toLowerCase();
  const hasModifier = (event.ctrlKey || event.metaKey) && !event.altKey;
  if (hasModifier && key === "s") return "save";
  const field = event.target.closest("textarea, input:not([type=checkbox], [type=radio], [type=range])");
  if (!hasModifier) return key === "?" && !field ? "keys" : null;
  // Text that has been typed, but not yet applied, has the browser's own undo.
  if (field && field.value !== field.defaultValue) return null;
  if (key === "z") return event.shiftKey ? "redo" : "undo";
  return key === "y" && event.ctrlKey ? "redo" : null;
}

document.addEventListener("keydown", (event) => {
  if (!event.key || event.defaultPrevented || document.querySelector("dialog:modal")) return;
  // On a Mac, Alt with a digit types a character, such as # or |.
  const mayType = event.target.closest("input, textarea") && !/^\d$/.test(event.key);
  const digit = event.altKey && !event.ctrlKey && !mayType && event.code.match(/^Digit(\d)$/)?.[1];
  const tab = digit && document.querySelectorAll("#top-bar [role=tab]")[digit - 1];
  const action = actionOf(event);
  if (tab || action) event.preventDefault();
  if (tab && tab.dataset.tab === "rules") goToRules();
  else if (tab) showTab(tab.dataset.tab);
  else if (action) run(action);
});

async function goToRules() {
  await showTab("rules");
  document.querySelector("#canvas [data-id][tabindex='0']")?.focus();
}

byId("skip").addEventListener("click", goToRules);

if (/Mac|iPad/.test(navigator.platform)) {
  for (const key of document.querySelectorAll("kbd[data-modifier]")) key.textContent = "⌘";
}

part("header", {
  mounted() {
    for (const name of Object.keys(actions)) byId(name)?.addEventListener("click", () => run(name));
    document.title = byId("save").dataset.unsaved === "true" ? `• ${title}` : title;
  },
});
