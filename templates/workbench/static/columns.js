// The Columns tab: filter the columns, collect the form's answers, and follow learning.
import { part, get, post, showError, showTab, refresh } from "./app.js";

let form = null;
let job = { state: "idle" };
let requests = 0; // about the job. Only the reply to the latest counts.
// The answers that differ from the options in force outlive a swap of the part, and a reload.
const STORAGE_KEY = `learning ${location.pathname}`;
let draft = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? { basis: null, answers: null, classes: null, filter: "" };

const byId = (id) => form.querySelector(`#${CSS.escape(id)}`);
const all = (selector) => [...form.querySelectorAll(selector)];
const isTick = (field) => field.type === "checkbox";
const task = () => form.elements.task.value;

function initial(field) {
  if (isTick(field)) return field.defaultChecked;
  if (field.tagName === "INPUT") return field.defaultValue;
  return field.querySelector("[selected]")?.value ?? "";
}

/** Returns the task, and each answer that the user has changed. */
function answers() {
  const changed = { texts: [], inputs: [], kinds: [], others: [] };
  const target = byId("learn-target");
  const hasNewTarget = target.value !== initial(target);
  for (const field of all("[data-answer]")) {
    const value = isTick(field) ? field.checked : field.value;
    const { answer, key } = field.dataset;
    // Another target would otherwise keep the old class, and have the old target as an input.
    const followsTarget = field.id === "learn-positive" || (answer === "inputs" && key === initial(target));
    if (answer === "inputs" && key === target.value) continue;
    if (value !== initial(field) || (hasNewTarget && followsTarget)) changed[answer].push([key, value]);
  }
  const groups = Object.entries(changed).map(([name, pairs]) => [name, Object.fromEntries(pairs)]);
  return { task: task(), ...Object.fromEntries(groups) };
}

function restore(saved) {
  form.elements.task.value = saved.task;
  for (const field of all("[data-answer]")) {
    const { answer, key } = field.dataset;
    if (Object.hasOwn(saved[answer], key)) field[isTick(field) ? "checked" : "value"] = saved[answer][key];
  }
}

function offerClasses(labels) {
  byId("learn-positive").replaceChildren(new Option("None", ""), ...labels.map((label) => new Option(label, label)));
}

async function targetChanged() {
  const target = byId("learn-target");
  const name = target.value;
  for (const field of all("[data-about-target]")) field.checked = name === initial(target);
  byId("learn-outcome").value = "";
  offerClasses((draft.classes = []));
  const labels = await get("columns/classes", { target: name });
  if (byId("learn-target").value === name) offerClasses((draft.classes = labels));
}

/** Returns the boxes that "all" stands for. It never forces in what screening left out. */
const shownTicks = () => all("tbody tr:not([hidden]) .tick input:not(:disabled, [data-screened]:not(:checked))");

function showAnswers() {
  const target = byId("learn-target").value;
  for (const element of all("[data-task]")) element.hidden = element.dataset.task !== task();
  for (const tick of all("tbody .tick input")) {
    tick.toggleAttribute("disabled", tick.dataset.key === target || "fixed" in tick.dataset);
  }
  const ticks = shownTicks();
  const ticked = ticks.filter((tick) => tick.checked).length;
  byId("column-all").checked = ticked > 0 && ticked === ticks.length;
  byId("column-all").indeterminate = ticked > 0 && ticked < ticks.length;
}

function filter() {
  const wanted = draft.filter.trim().toLowerCase();
  const rows = all("tbody tr");
  for (const row of rows) {
    const text = `${row.dataset.column} ${row.lastElementChild.textContent}`;
    row.hidden = !text.toLowerCase().includes(wanted);
  }
  byId("column-none").hidden = rows.some((row) => !row.hidden);
  showAnswers();
}

function showJob() {
  if (!form) return;
  const shown = { running: "running", ready: "running", overtaken: "overtaken" }[job.state] ?? "idle";
  const hadFocus = form.querySelector(".learn-actions").contains(document.activeElement);
  for (const element of all("[data-job]")) element.hidden = element.dataset.job !== shown;
  if (hadFocus && document.activeElement.closest("[data-job]")?.hidden !== false) {
    form.querySelector("[data-job]:not([hidden]) button").focus();
  }
  byId("learn-fields").disabled = shown !== "idle";
  if (job.message && byId("learn-progress").textContent !== job.message) {
    byId("learn-progress").textContent = job.message;
  }
}

async function refuse({ error, option }) {
  await showTab("columns");
  const field = option && byId(`learn-${option}`);
  const place = field && !field.closest("[hidden]") ? field : byId("learn-start");
  showError(place, error);
  place.focus();
}

function clearErrors() {
  for (const field of all(".learn-panel [aria-invalid]")) showError(field, null);
}

/** Sends one request about the job and shows the reply. Returns the state, unless it is outdated. */
async function request(send) {
  const number = ++requests;
  const reply = await send().catch((refusal) => ({ state: refusal.isStale ? "stale" : "refused", refusal }));
  if (number !== requests) return null;
  if (reply.state === "stale") return reply.state;
  job = reply;
  showJob();
  if (job.state === "refused") await refuse(job.refusal);
  if (job.state === "accepted") {
    await showTab("rules");
    document.getElementById("tab-rules").focus();
  }
  if (job.state === "overtaken") await showTab("columns");
  return reply.state;
}

/** Follows learning to its end, also while another view is shown or after a reload. */
async function follow() {
  let state;
  do {
    state = await request(() => get("columns/job", {}, { quiet: true }));
  } while (state === "running");
  if (state !== "ready") return;
  await refresh("header"); // a page that has just loaded must know its version before it posts
  await accept({});
}

async function accept(body) {
  if ((await request(() => post("columns/accept", body))) === "stale") await follow();
}

async function discard() {
  if ((await request(() => post("columns/discard"))) === "stale") await discard();
}

async function learn(chosen) {
  if (byId("learn-fields").disabled) return;
  clearErrors();
  job = { state: "running", message: "starting" };
  showJob();
  const state = await request(() => post("columns/learn", chosen));
  if (state === "running" || state === "stale") await follow();
}

/** Counts opened rules again, with the positive class and the holdout that are chosen. */
async function recount(chosen) {
  clearErrors();
  await request(() => post("columns/recount", chosen));
}

/** Makes this class the positive one. A policy keeps its rules, and other rules are learned again. */
export async function choosePositive(label, keepsRules) {
  await showTab("columns");
  await (keepsRules ? recount : learn)({ texts: { positive: label } });
}

function rememberAnswers() {
  draft.answers = answers();
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ ...draft, filter: "" }));
}

async function changed({ target: field }) {
  if (field.id === "column-filter") return;
  if (field.id === "column-all") for (const tick of shownTicks()) tick.checked = field.checked;
  // Stating a column's kind is what forces it in.
  if (field.dataset.answer === "kinds" && field.value) {
    const screened = field.closest("tr").querySelector("[data-screened]");
    if (screened) screened.checked = true;
  }
  clearErrors();
  showAnswers();
  if (field.id === "learn-target") await targetChanged();
  rememberAnswers();
}

part("columns", {
  mounted(section) {
    form = section.querySelector("form");
    if (draft.basis !== form.dataset.basis) {
      draft = { ...draft, basis: form.dataset.basis, answers: null, classes: null };
    }
    if (draft.classes) offerClasses(draft.classes);
    if (draft.answers) restore(draft.answers);
    const search = byId("column-filter");
    search.value = draft.filter;
    search.addEventListener("input", () => {
      draft.filter = search.value;
      filter();
    });
    // Enter in the filter must not start learning.
    search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
    form.addEventListener("change", changed);
    form.addEventListener("input", rememberAnswers);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      learn(answers());
    });
    byId("learn-recount")?.addEventListener("click", () => recount(answers()));
    byId("learn-accept").addEventListener("click", () => accept({ despite_changes: true }));
    for (const button of all("[data-discard]")) button.addEventListener("click", discard);
    filter();
    showJob();
  },
});

document.addEventListener("DOMContentLoaded", follow);
