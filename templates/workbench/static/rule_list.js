// The ordered rules: selecting, filtering and dropping them.
import { edit, part, select, selected, showTab } from "./app.js";
import { choosePositive } from "./columns.js";
import { editCopy, mountAddRule } from "./rule_list_add.js";
import { closeThreshold, mountCutoff, openThreshold } from "./rule_list_move.js";

const BATCH = 60; // a long list is laid out this many rows at a time, as the reader comes near them

// What the reader chose, which outlives each swap of the part.
const view = { filter: "", allFigures: false, showsGuards: false, laidOut: BATCH };
let body = null;
let matching = []; // the rows that pass the filter
let current = null; // the one row that the Tab key stops at

const allRows = () => [...body.querySelectorAll("tr[data-id]")];
const rowOf = (id) => document.getElementById(`listed-${id}`);

function layOut(count) {
  view.laidOut = Math.max(view.laidOut, Math.min(count, matching.length));
  for (const row of matching.slice(0, view.laidOut)) row.hidden = false;
}

function setTabStops(row, index) {
  for (const element of [row, ...row.querySelectorAll("button")]) element.tabIndex = index;
}

function showSelection() {
  if (!body?.isConnected) return;
  const row = rowOf(selected());
  layOut(matching.indexOf(row) + BATCH);
  body.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
  row?.setAttribute("aria-selected", "true");
  if (current) setTabStops(current, -1);
  current = row && !row.hidden ? row : matching[0];
  if (current) setTabStops(current, 0);
}

function goTo(row) {
  if (!row) return;
  if (row.hidden && row.matches(".guard") && !view.showsGuards) toggleGuards();
  if (row.dataset.id !== selected()) select(row.dataset.id);
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

// A condition is found as it is listed, and also as it is typed.
function comparable(text) {
  const typed = text.replaceAll("≤", "<=").replaceAll("≥", ">=").replaceAll("≠", "!=");
  return typed.toLowerCase();
}

function applyFilter() {
  const status = document.getElementById("rules-shown");
  const wanted = comparable(view.filter).split(/\s+/).filter(Boolean);
  const rows = allRows();
  matching = rows.filter((row) => {
    const cells = wanted.length ? [...row.querySelectorAll("[data-searched]")] : [];
    const text = comparable(cells.map((cell) => cell.textContent).join(" "));
    const isFolded = row.matches(".guard") && !view.showsGuards && !wanted.length;
    return !isFolded && wanted.every((word) => text.includes(word));
  });
  body.querySelector(".guard-summary")?.toggleAttribute("hidden", wanted.length > 0);
  body.querySelector("#show-guards")?.setAttribute("aria-expanded", view.showsGuards);
  const visible = new Set(matching.slice(0, view.laidOut));
  for (const row of rows) row.hidden = !visible.has(row);
  status.textContent = wanted.length ? `Showing ${matching.length} of ${rows.length}` : status.dataset.all;
  showSelection();
}

function toggleGuards() {
  view.showsGuards = !view.showsGuards;
  applyFilter();
}

async function drop(row) {
  const button = row.querySelector(".drop");
  if (!button) return;
  const neighbour = matching[matching.indexOf(row) + 1] ?? matching[matching.indexOf(row) - 1];
  if (await edit({ drop: row.dataset.id }, row.querySelector(".rule-text"))) goTo(rowOf(neighbour?.dataset.id));
}

function onClick(event) {
  if (event.target.closest(".guard-summary")) return toggleGuards();
  const row = event.target.closest("tr[data-id]");
  if (!row) return;
  const button = event.target.closest("button");
  if (button?.matches(".drop")) return drop(row);
  if (button?.matches(".rule-link")) return goTo(rowOf(button.dataset.rule));
  goTo(row);
  if (button?.matches(".threshold")) openThreshold(button);
  if (button?.matches(".copy-rule")) editCopy(button.dataset.conditions, button.dataset.then);
}

function onKey(event) {
  const row = event.target.closest("tr[data-id]");
  if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
  const place = matching.indexOf(row);
  const last = matching.length - 1;
  const places = { ArrowUp: place - 1, ArrowDown: place + 1, PageUp: place - 10, PageDown: place + 10, Home: 0, End: last };
  const stops = [row, ...row.querySelectorAll("button")];
  if (event.key in places) goTo(matching[Math.max(0, Math.min(places[event.key], last))]);
  else if (event.key === "ArrowRight") stops[stops.indexOf(event.target) + 1]?.focus();
  else if (event.key === "ArrowLeft") stops[stops.indexOf(event.target) - 1]?.focus();
  else if (event.key === "Delete") drop(row);
  else if (event.target === row && ["Enter", " "].includes(event.key)) goTo(row);
  else return;
  event.preventDefault();
}

function mountTable(section) {
  body = section.querySelector(".ordered tbody");
  current = null;
  if (!body) return;
  body.addEventListener("click", onClick);
  body.addEventListener("keydown", onKey);
  section.querySelector("#list-scroll").addEventListener("scroll", ({ target }) => {
    const isNearEnd = target.scrollTop + 2 * target.clientHeight > target.scrollHeight;
    if (isNearEnd) layOut(view.laidOut + BATCH);
  });

  const filter = section.querySelector("#rule-filter");
  filter.value = view.filter;
  filter.addEventListener("input", () => {
    Object.assign(view, { filter: filter.value, laidOut: BATCH });
    closeThreshold();
    applyFilter();
  });
  applyFilter();

  const allFigures = section.querySelector("#more-figures");
  if (!allFigures) return;
  allFigures.checked = view.allFigures;
  allFigures.addEventListener("change", () => (view.allFigures = allFigures.checked));
}

document.addEventListener("select", showSelection);
part("rule_list", {
  mounted(section) {
    mountTable(section);
    mountAddRule(section.querySelector(".add-rule"));
    mountCutoff(section.querySelector(".cutoff"));
    section.querySelector("#to-learning").addEventListener("click", () => showTab("columns"));
    const offer = section.querySelector("#choose-positive");
    offer?.addEventListener("click", () => choosePositive(offer.dataset.label, "keepsRules" in offer.dataset));
  },
});
