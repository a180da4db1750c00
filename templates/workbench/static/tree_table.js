// The tree's rules as a table: sorting it, and selecting its rows.

import { get, select, selected, showError } from "./app.js";

/** It outlives each drawing of the tree, so that it stays on screen while its successor loads. */
export const panel = document.createElement("div");
panel.className = "tree-table";

let sorting = null; // {column, isAscending}, or null for the listing's own order
let scrollTop = 0;
let latestRequest = null;

const rows = () => [...panel.querySelectorAll(".tree-rules tbody tr")];

/** Fetches the table of the present rules, and keeps the order, the scrolling and the focus. */
export async function loadTable() {
  panel.scrollTop = scrollTop;
  const request = (latestRequest = get("tree/table").catch(({ error }) => showError(null, error)));
  const html = await request;
  if (request !== latestRequest || html === undefined) return;
  const focused = panel.contains(document.activeElement) && document.activeElement;
  panel.innerHTML = html;
  sortRows();
  const tabStop = markSelectedRow();
  panel.scrollTop = scrollTop;
  if (focused) (document.getElementById(focused.id) ?? tabStop)?.focus({ preventScroll: true });
}

/** Marks the selected row, makes it the table's one tab stop, and returns that stop. */
export function markSelectedRow() {
  const all = rows();
  const chosen = all.find((row) => row.dataset.id === selected());
  const tabStop = chosen ?? all[0];
  for (const row of all) {
    row.setAttribute("aria-selected", row === chosen);
    row.tabIndex = row === tabStop ? 0 : -1;
  }
  return tabStop;
}

function sortRows() {
  const heading = sorting && panel.querySelector(`[data-sort="${sorting.column}"]`)?.parentElement;
  if (!heading) return;
  panel.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sorting.isAscending ? "ascending" : "descending");
  const keyed = rows().map((row) => ({ row, key: row.querySelector(`[data-column="${sorting.column}"]:is(td, th)`).dataset.key }));
  // A rule without the figure comes last in either order.
  const known = keyed.filter(({ key }) => key !== "");
  const unknown = keyed.filter(({ key }) => key === "");
  known.sort((first, second) => (sorting.isAscending ? first.key - second.key : second.key - first.key));
  panel.querySelector(".tree-rules tbody").append(...[...known, ...unknown].map(({ row }) => row));
}

panel.addEventListener("scroll", () => {
  if (panel.clientWidth) scrollTop = panel.scrollTop;
});

panel.addEventListener("click", ({ target }) => {
  const column = target.closest("[data-sort]")?.dataset.sort;
  const row = target.closest("tr[data-id]");
  if (column) {
    sorting = { column, isAscending: sorting?.column === column ? !sorting.isAscending : column === "order" };
    sortRows();
  } else if (row) {
    select(row.dataset.id);
  }
});

panel.addEventListener("keydown", async (event) => {
  const row = event.target;
  if (!row.matches("tr[data-id]") || event.ctrlKey || event.metaKey || event.altKey) return;
  const { firstElementChild, lastElementChild } = row.parentElement;
  const next = {
    ArrowDown: row.nextElementSibling,
    ArrowUp: row.previousElementSibling,
    Home: firstElementChild,
    End: lastElementChild,
    Enter: row,
    " ": row,
  }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
  if (next.dataset.id !== selected()) await select(next.dataset.id);
  if (event.key === "Enter") document.dispatchEvent(new CustomEvent("inspect"));
});
