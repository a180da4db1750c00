// A split in the making: it follows each change with a preview, and applies the latest one.
import { edit, get, post, showError } from "./app.js";
import { cutEditor } from "./inspector_cuts.js";
import { groupEditor } from "./inspector_groups.js";
import { returnToTree } from "./inspector_keys.js";
import { oneAtATime } from "./rule_list_preview.js";

export function startSplitEditor(editor, place, close) {
  const find = (selector) => editor.querySelector(selector);
  const [apply, blanks, problem] = [".apply", ".blanks-apart", ".draft-problem"].map(find);
  const draft = (find(".cuts") ? cutEditor : groupEditor)(editor, changed);
  let splitText = null;
  let previewing = null;

  const preview = oneAtATime(async (isOutdated) => {
    if (!editor.isConnected) return;
    const body = { ...place, ...draft.read(), missing_apart: Boolean(blanks?.checked) };
    try {
      show(await post("inspector/preview", body), isOutdated());
    } catch (refusal) {
      if (!isOutdated()) refuse(refusal.error ?? refusal.message);
    }
  });

  function changed() {
    previewing = preview();
  }

  // An outdated reply is still shown during a drag, but its groups may no longer be those here.
  function show(reply, isOutdated) {
    splitText = reply.split;
    find(".branches").innerHTML = reply.branches;
    find(".score-change").innerHTML = reply.scores;
    find(".draft-notes").textContent = reply.notes.join("\n");
    apply.textContent = reply.action;
    if (!isOutdated) draft.showFigures?.(reply.groups);
    setProblem("");
  }

  function refuse(message) {
    splitText = null;
    setProblem(message);
  }

  function setProblem(message) {
    problem.textContent = message;
    apply.disabled = Boolean(message);
    editor.classList.toggle("refused", Boolean(message));
    showError(apply, null);
  }

  editor.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [field] = event.target.elements;
    showError(field, null);
    try {
      draft.write(await get("inspector/start", { ...place, count: field.value }));
      changed();
    } catch (refusal) {
      showError(field, refusal.error ?? refusal.message);
    }
  });
  apply.addEventListener("click", async () => {
    await previewing;
    if (splitText && (await edit({ split: splitText }, apply))) returnToTree();
  });
  blanks?.addEventListener("change", changed);
  find(".back").addEventListener("click", close);
  editor.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.target.matches("[type=search]")) close();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      apply.click();
    }
  });
  (find(".cut-handle") ?? find(".back")).focus({ preventScroll: true });
  changed();
}
