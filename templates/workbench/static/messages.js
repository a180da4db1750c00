// Refusals beside their fields, and passing notices at the foot of the page.

const NOTICE_MILLISECONDS = 5000;
const MILLISECONDS_PER_LETTER = 50;

const notices = document.getElementById("notices");
const errorOf = new WeakMap();
let errorsShown = 0;
let noticeTimer;

/** Shows these lines in place of the last notice, for long enough to read them. */
export function notify(lines, kind = "quiet") {
  clearTimeout(noticeTimer);
  notices.replaceChildren(...lines.map((line) => paragraph(line, kind)));
  const duration = NOTICE_MILLISECONDS + MILLISECONDS_PER_LETTER * lines.join().length;
  if (lines.length) noticeTimer = setTimeout(() => notify([]), duration);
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
