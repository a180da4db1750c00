// Sorting and filtering the table of rules.
{
  const body = byId("table").tBodies[0];
  const rows = [...body.rows];
  const headings = [...byId("table").tHead.rows[0].cells];
  const place = (figure) => headings.findIndex((heading) => heading.dataset.figure === figure);
  let mostShown = 40;

  const SIGNS = { "<=": "≤", ">=": "≥", "!=": "≠", "<>": "≠", "==": "=" };
  const plain = (text) =>
    text.replace(/[\u2068\u2069"]/g, "").toLowerCase().replace(/[<>!=]=|<>/g, (sign) => SIGNS[sign])
      .replace(/\s*([=≠≤≥<>])\s*/g, " $1 ").replace(/\s+/g, " ").trim();

  /** What each condition says, with `a in (x, y)` also as `a = x` and `a = y`. */
  const statements = (row) =>
    all(".test", row).flatMap(({ textContent, dataset: { column, values = "" } }) => {
      const text = plain(textContent).replace(/^\((.*) or missing\)$|(.*) or missing$/, "$1$2");
      const [, low, sign, name, high] = text.match(/^(\S+) ([<≤]) (.*) ([<≤] \S+)$/) ?? [];
      const sides = low ? [`${name} ${sign === "<" ? ">" : "≥"} ${low}`, `${name} ${high}`] : [];
      const each = values.split("\n").slice(0, -1).map((value) => plain(`${column} = ${value}`));
      return [text, plain(textContent), ...sides, ...each];
    });

  /**
   * A condition must match whole, and a word at its start: neither finds "male" in "female".
   * A word also finds any part of a column's name, or of a column behind a derived value.
   */
  function matcher(wanted) {
    if (/ [=≠≤≥<>] ./.test(wanted)) return (row) => statements(row).includes(wanted);
    const text = (row) => plain([...row.cells].slice(0, 3).map((cell) => cell.textContent).join(" "));
    const finder = (word) => {
      const escaped = word.replace(/[\\^$.*+?()[\]{}|\/]/g, "\\$&");
      const start = new RegExp(`(?<![\\p{Script=Latin}\\p{N}])${escaped}`, "u");
      return (row) => start.test(text(row)) || plain(row.cells[1].dataset.names).includes(word);
    };
    const finders = wanted.split(" ").map(finder);
    return (row) => finders.every((finds) => finds(row));
  }

  /** A sign may be part of an answer or a name, as in <=50K. Then it is no comparison. */
  function literally(typed) {
    const bare = (text) => text.replace(/[\u2068\u2069"]/g, "").trim().toLowerCase();
    const isAnswer = (row) => bare(row.cells[2].textContent) === bare(typed);
    const isName = (row) =>
      all(".name, .note", row).some((label) => bare(label.textContent).includes(bare(typed))) ||
      (/\S[<>=]|[<>=]\S/.test(typed) && bare(row.cells[1].textContent).includes(bare(typed)));
    return /[<>=≤≥≠]/.test(typed) && [isAnswer, isName].find((test) => rows.some(test));
  }

  function filterRules() {
    const literal = literally(byId("filter").value);
    const wanted = plain(byId("filter").value);
    const whole = matcher(wanted);
    const parts = wanted.split(" and ").map(matcher);
    const answer = byId("class")?.value;
    for (const row of rows) {
      const fits = literal ? literal(row) : !wanted || whole(row) || parts.every((part) => part(row));
      row.hidden = !fits || (Boolean(answer) && row.cells[2].dataset.key !== answer);
    }
    update();
  }

  function sortRules(heading) {
    const upFirst = heading.cellIndex < 3 || heading.dataset.figure === "order";
    const up = heading.ariaSort ? heading.ariaSort === "descending" : upFirst;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.ariaSort = up ? "ascending" : "descending";
    const key = (row) => Number(row.cells[heading.cellIndex].dataset.key);
    body.append(...[...rows].sort((a, b) => (up ? key(a) - key(b) : key(b) - key(a))));
    update();
  }

  /** As the listings round: never from "nearly all" to all, or from "a few" to none. */
  function percent(share) {
    if (share > 0 && share < 0.0005) return "<0.1%";
    return `${(100 * (share < 1 - 1e-7 ? Math.min(share, 0.999) : 1)).toFixed(1)}%`;
  }

  /** Fill the column `running` with the running total of the column `source`. */
  function accumulate(shown, source, running) {
    let sum = 0;
    for (const row of running < 0 ? [] : shown) {
      sum += row.cells[source].textContent === "–" ? NaN : Number(row.cells[source].dataset.key);
      row.cells[running].textContent = Number.isNaN(sum) ? "–" : percent(sum);
    }
  }

  function update() {
    const shown = [...body.rows].filter((row) => !row.hidden);
    shown.forEach((row, i) => row.classList.toggle("beyond", i >= mostShown && !row.matches(".flagged")));
    byId("more").hidden = !shown.some((row) => row.matches(".beyond"));
    byId("more").textContent = `Show all ${shown.length.toLocaleString("en")}`;
    accumulate(shown, place("coverage"), place("cumulative_rows"));
    accumulate(shown, place("cases"), place("cumulative"));
    const notes = shown.length < rows.length ? [`Showing ${shown.length} of ${rows.length}.`] : [];
    const changed = notes.length || shown.some((row, i) => row !== rows[i]);
    if (changed && byId("shown").dataset.ordered === "1") {
      notes.push("Rules are still tried in the order of the Order column.");
    }
    byId("shown").textContent = notes.join(" ");
  }

  function showAll() {
    mostShown = Infinity;
    update();
  }

  for (const button of all("#table thead button")) button.onclick = () => sortRules(button.parentElement);
  byId("choice").oninput = filterRules;
  byId("more").onclick = () => {
    const next = body.querySelector(".beyond:not([hidden]) a");
    showAll();
    next?.focus();
  };
  body.addEventListener("reveal", ({ target: row }) => {
    if (row.hidden) {
      byId("choice").reset();
      filterRules();
    }
    if (row.classList.contains("beyond")) showAll();
  });
  // Paper is signed, so it has every rule in the order of the file.
  let onScreen = rows;
  addEventListener("beforeprint", () => {
    onScreen = [...body.rows];
    body.append(...rows);
    accumulate(rows, place("coverage"), place("cumulative_rows"));
    accumulate(rows, place("cases"), place("cumulative"));
  });
  addEventListener("afterprint", () => {
    body.append(...onScreen);
    update();
  });
  // Going back to the page, a browser may put the old text in the filter.
  addEventListener("pageshow", () => (byId("filter").value || byId("class")?.value) && filterRules());
}
