// Refusals beside their fields, and one passing notice in the top bar, where it covers no work.

const NOTICE_MILLISECONDS = 5000;
const MILLISECONDS_PER_LETTER = 50;

const notices = document.getElementById("notices");
const errorOf = new WeakMap();
let errorsShown = 0;
let noticeTimer;

/** Shows the first line in place of the last notice. The header's "notes" has any others. */
export function notify([line, ...others], kind = "quiet") {
  clearTimeout(noticeTimer);
  notices.replaceChildren();
  if (!line) return;
  const text = others.length ? `${line} (1 of ${others.length + 1} notes)` : line;
  notices.append(Object.assign(paragraph(text, kind), { title: text }));
  noticeTimer = setTimeout(() => notify([]), NOTICE_MILLISECONDS + MILLISECONDS_PER_LETTER * text.length);
}

/** Shows a refusal beside its field, or as a notice if there is none. `null` takes it away. */
export function showError(field, message) {
  if (field && errorOf.has(field)) clearError(field);
  if (!message) return;
  if (!field?.isConnected) return notify([message], "refusal");
  const error = paragraph(message, "error");
  error.id = `error-${++errorsShown}`;
  error.setAttribute("role", "alert");
  (field.closest("form[data-edit], .row") ?? field).after(error);
  errorOf.set(field, error);
  field.setAttribute("aria-invalid", "true");
  field.setAttribute("aria-errormessage", error.id);
  field.addEventListener("input", () => showError(field, null), { once: true });
  error.scrollIntoView({ block: "nearest" });
}

function clearError(field) {
  errorOf.get(field).remove();
  errorOf.delete(field);
  field.removeAttribute("aria-invalid");
  field.removeAttribute("aria-errormessage");
}

export function paragraph(text, className) {
  return Object.assign(document.createElement("p"), { textContent: text, className });
}

notices.addEventListener("click", () => getSelection().isCollapsed && notify([]));
