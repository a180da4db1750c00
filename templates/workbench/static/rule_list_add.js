// "Add a rule": a combobox whose suggestions and preview both come from the server.
import { get } from "./app.js";
import { livePreview, oneAtATime } from "./rule_list_preview.js";

// The rule so far, which outlives each swap of the part.
const draft = { text: "", answer: null, ownAnswer: "" };

function optionFor(suggestion, place) {
  const option = document.createElement("li");
  option.id = `rule-suggestion-${place}`;
  option.setAttribute("role", "option");
  const label = Object.assign(document.createElement("bdi"), { textContent: suggestion.label });
  option.append(label, Object.assign(document.createElement("small"), { textContent: suggestion.detail }));
  return option;
}

// Offer completions of the text before the caret. Returns the function that fetches them.
function mountSuggestions(field, list) {
  let suggestions = [];
  let active = -1;
  let completed = ""; // the text that the suggestions are for

  const beforeCaret = () => field.value.slice(0, field.selectionStart);

  function activate(place) {
    list.children[active]?.removeAttribute("aria-selected");
    active = place;
    const option = list.children[active];
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    if (option) field.setAttribute("aria-activedescendant", option.id);
    else field.removeAttribute("aria-activedescendant");
  }

  const suggest = oneAtATime(async (isOutdated) => {
    const text = beforeCaret();
    // The preview reports a failure, so it is not reported here as well.
    const reply = await get("rule_list/suggestions", { text }).catch(() => ({ suggestions: [] }));
    if (isOutdated()) return;
    [suggestions, completed] = [reply.suggestions, text];
    list.replaceChildren(...suggestions.map(optionFor));
    list.hidden = !suggestions.length;
    field.setAttribute("aria-expanded", list.checkVisibility());
    activate(reply.is_mid_word ? 0 : -1);
  });

  function take(place) {
    const { text } = suggestions[place];
    field.value = text + field.value.slice(completed.length).trimStart();
    field.setSelectionRange(text.length, text.length);
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  field.addEventListener("input", () => {
    activate(-1); // it was for the text before this key
    suggest();
  });
  field.addEventListener("keydown", (event) => {
    if (event.isComposing || !list.checkVisibility()) return;
    if (event.key === "ArrowDown") activate((active + 1) % suggestions.length);
    else if (event.key === "ArrowUp") activate(active > 0 ? active - 1 : suggestions.length - 1);
    else if (["Enter", "Tab"].includes(event.key) && !event.shiftKey && active >= 0) take(active);
    else return;
    event.preventDefault();
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the field keeps the focus
  list.addEventListener("click", (event) => {
    const option = event.target.closest("li");
    if (option) take([...list.children].indexOf(option));
  });
  return suggest;
}

/** Puts a rule into the fields, so that a changed copy of it can be added. */
export function editCopy(conditions, answer) {
  const field = document.getElementById("rule-text");
  const choice = document.getElementById("rule-answer");
  const isOffered = [...(choice?.options ?? [])].some((option) => option.value === answer);
  if (choice) choice.value = isOffered ? answer : "";
  document.getElementById("rule-own-answer").value = isOffered ? "" : answer;
  field.value = conditions;
  field.focus();
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

export function mountAddRule(form) {
  const field = form.querySelector("#rule-text");
  const choice = form.querySelector("#rule-answer"); // a quantity has none
  const ownAnswer = form.querySelector("#rule-own-answer");
  const panel = form.querySelector(".list-panel");

  field.value = draft.text;
  ownAnswer.value = draft.ownAnswer;
  if (choice && [...choice.options].some((option) => option.value === draft.answer)) choice.value = draft.answer;
  function remember() {
    Object.assign(draft, { text: field.value, answer: choice?.value, ownAnswer: ownAnswer.value });
    ownAnswer.hidden = Boolean(choice?.value);
  }
  remember();
  form.addEventListener("input", remember);

  const parameters = () => ({ text: field.value, answer: choice?.value || ownAnswer.value });
  const preview = livePreview(form, "rule_list/draft", parameters, field);
  const suggest = mountSuggestions(field, form.querySelector("#rule-suggestions"));

  function open() {
    if (!panel.hidden) return;
    panel.hidden = false;
    suggest();
    preview.update();
  }
  function close() {
    panel.hidden = true;
    field.setAttribute("aria-expanded", "false");
  }
  form.addEventListener("input", open);
  field.addEventListener("click", () => (panel.hidden ? open() : suggest()));
  field.addEventListener("focus", () => field.value && open());
  field.addEventListener("keydown", (event) => event.key === "ArrowDown" && open());
  form.addEventListener("keydown", (event) => event.key === "Escape" && close());
  panel.tabIndex = -1; // a click on its text keeps the focus inside
  form.addEventListener("focusout", (event) => form.contains(event.relatedTarget) || close());

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    open();
    draft.text = ""; // so that the part which replaces this one starts empty
    if (await preview.apply()) document.getElementById("list-scroll")?.scrollTo(0, 0);
    else remember();
  });
}
