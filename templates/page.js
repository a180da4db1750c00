const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const body = byId("table").tBodies[0];
const rows = [...body.rows];

function describeTable() {
  const shown = [...body.rows].filter((row) => !row.hidden);
  const changed = shown.length < rows.length || shown.some((row, i) => row !== rows[i]);
  const notes = shown.length < rows.length ? [`Showing ${shown.length} of ${rows.length}.`] : [];
  if (changed && byId("shown").dataset.ordered === "1") {
    notes.push("Rules are still tried in the order of the Order column.");
  }
  byId("shown").textContent = notes.join(" ");
}

function filterRules() {
  const wanted = byId("filter").value.toLowerCase().split(/\s+/);
  const label = byId("class").value;
  for (const row of rows) {
    const text = [...row.cells].slice(0, 3).map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !wanted.every((w) => text.includes(w)) || (label && row.dataset.class !== label);
  }
  describeTable();
}

function sortRules(heading) {
  const upFirst = heading.cellIndex < 3 || heading.textContent === "Order";
  const up = heading.ariaSort ? heading.ariaSort === "descending" : upFirst;
  for (const other of all("[aria-sort]")) other.removeAttribute("aria-sort");
  heading.ariaSort = up ? "ascending" : "descending";
  const key = (row) => Number(row.cells[heading.cellIndex].dataset.key);
  body.append(...[...rows].sort((a, b) => (up ? key(a) - key(b) : key(b) - key(a))));
  describeTable();
}

function reveal(element) {
  if (element?.hidden) {
    byId("filter").value = byId("class").value = "";
    filterRules();
  }
  for (let up = element?.parentElement; up; up = up.parentElement) {
    if (up.tagName === "DETAILS") up.open = true;
  }
}

function tryCase() {
  const answer = byId("answer");
  for (const element of all(".fired")) element.classList.remove("fired");
  delete answer.dataset.rule;
  let rule;
  try {
    rule = explain(Object.fromEntries(COLUMNS.map((name, i) => [name, byId(`field-${i}`).value])));
  } catch (error) {
    answer.textContent = error.message;
    return;
  }
  answer.dataset.rule = rule.id;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const own = rule.counts ? CLASSES.indexOf(rule.then) : 0;
  const total = rule.counts?.reduce((sum, count) => sum + count, 0);
  answer.replaceChildren(
    make("span", { className: `chip c${own % 8}`, textContent: rule.then }),
    rule.isFallback ? " by fallback " : " by rule ",
    make("a", { href: `#${rule.id}`, textContent: rule.id }),
    rule.when === "otherwise" ? ", as no rule fits." : `: ${rule.when}.`,
    total ? ` True of ${rule.counts[own].toLocaleString("en")} of its ${total.toLocaleString("en")} rows.` : "",
  );
  for (const id of [rule.id, `leaf-${rule.id}`]) byId(id)?.classList.add("fired");
  reveal(byId(`leaf-${rule.id}`));
}

const setOpen = (selector, open) => all(selector).forEach((details) => (details.open = open));
for (const button of all("#table thead button")) button.onclick = () => sortRules(button.parentElement);
byId("filter").oninput = byId("class").onchange = filterRules;
byId("case").oninput = tryCase;
byId("case").onsubmit = (event) => event.preventDefault();
byId("answer").textContent = "Fill in a case to see which rule answers it. An empty field is missing.";
byId("expand")?.addEventListener("click", () => setOpen(".tree details", true));
byId("collapse")?.addEventListener("click", () => setOpen(".tree details details", false));
addEventListener("click", (event) => reveal(byId(event.target.closest("a")?.hash.slice(1))));
addEventListener("beforeprint", () => setOpen("details", true));
