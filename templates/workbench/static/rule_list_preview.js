// Ask the server what an edit would do while it is typed, and apply it on request.
import { edit, get, showError } from "./app.js";
import { paragraph } from "./messages.js";

// Wrap `work` so that one call runs at a time. Calls that come meanwhile make it run once more.
// `work` is given a function that says whether its result is out of date.
export function oneAtATime(work) {
  let running = null;
  let isOutdated = false;
  async function run() {
    try {
      do {
        isOutdated = false;
        await work(() => isOutdated);
      } while (isOutdated);
    } finally {
      running = null;
    }
  }
  return () => {
    isOutdated = true;
    return (running ??= run());
  };
}

// Keep the form's `.preview` in step with `parameters()`. A reply has a hint, or else the
// edits with their effect as HTML.
export function livePreview(form, path, parameters, field) {
  const output = form.querySelector(".preview");
  let reply = {};

  const update = oneAtATime(async (isOutdated) => {
    output.classList.add("outdated");
    reply = await get(path, parameters()).catch((failure) => ({ refusal: failure.error }));
    if (isOutdated()) return;
    output.classList.remove("outdated");
    if (reply.html) output.innerHTML = reply.html;
    else output.replaceChildren(reply.refusal ? paragraph(reply.refusal, "refusal") : paragraph(reply.hint, "hint"));
  });

  let isApplying = false;
  // Resolves to whether the edit was applied. A second Enter must not apply it twice.
  async function apply() {
    if (isApplying) return false;
    isApplying = true;
    try {
      await update();
      if (reply.edits) return await edit(reply.edits, field);
      output.firstElementChild.className = "refusal";
      field.setAttribute("aria-invalid", "true");
      field.focus();
      return false;
    } finally {
      isApplying = false;
    }
  }

  form.addEventListener("input", () => {
    showError(field, null);
    field.removeAttribute("aria-invalid");
    update();
  });
  return { update, apply };
}
