// A split in the making: it follows each change with a preview, and applies the latest one.
import { edit, post, showError } from "./app.js";
import { cutEditor } from "./inspector_cuts.js";
import { groupEditor } from "./inspector_groups.js";

export function startSplitEditor(editor, place, close) {
  const find = (selector) => editor.querySelector(selector);
  const [apply, blanks, problem] = [".apply", ".blanks-apart", ".draft-problem"].map(find);
  const draft = (find(".cuts") ? cutEditor : groupEditor)(editor, changed);
  let splitText = null;
  let isOutdated = false;
  let previewing = null;

  function changed() {
    isOutdated = true;
    previewing ??= previewLatest().finally(() => (previewing = null));
  }

  // One request is in flight at a time. Changes made meanwhile lead to one more.
  async function previewLatest() {
    editor.setAttribute("aria-busy", "true");
    while (isOutdated && editor.isConnected) {
      isOutdated = false;
      const body = { ...place, ...draft.read(), missing_apart: Boolean(blanks?.checked) };
      try {
        show(await post("inspector/preview", body));
      } catch (refusal) {
        if (!isOutdated) refuse(refusal.error ?? refusal.message);
      }
    }
    editor.removeAttribute("aria-busy");
  }

  function show(preview) {
    splitText = preview.split;
    find(".branches").innerHTML = preview.branches;
    find(".score-change").innerHTML = preview.scores;
    setProblem("");
  }

  function refuse(message) {
    splitText = null;
    setProblem(message);
    problem.scrollIntoView({ block: "nearest" });
  }

  function setProblem(message) {
    problem.textContent = message;
    apply.disabled = Boolean(message);
    editor.classList.toggle("refused", Boolean(message));
    showError(apply, null);
  }

  apply.addEventListener("click", async () => {
    await previewing;
    if (splitText) await edit({ split: splitText }, apply);
  });
  blanks?.addEventListener("change", changed);
  find(".back").addEventListener("click", close);
  editor.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.target.matches("[type=search]")) close();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) apply.click();
  });
  (find(".cut-handle") ?? find(".back")).focus({ preventScroll: true });
  changed();
}
