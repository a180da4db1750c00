// The field that finds cards by their id, name, test, answer or marks.

const textOf = ({ card }) =>
  [...card.querySelectorAll(".what, .tree-about > :not(.below)")]
    .map((element) => element.textContent)
    .concat(card.dataset.sources)
    .join(" ")
    .toLowerCase();

/** Whether the text has `wanted` at the start of a word. */
const startsWord = (text, wanted) => text.split(wanted).slice(0, -1).some((before) => !/\p{L}$/u.test(before));

/**
 * Makes the field work on these nodes. `kept.query` carries its text from one drawing to the next.
 * `show` brings a match into view, `choose` selects one, and `leave` returns the focus to the tree.
 */
export function connectSearch(section, nodes, kept, { show, choose, leave }) {
  const field = section.querySelector("#tree-search");
  const status = section.querySelector("#tree-matches");
  let matches = [];
  let place = -1; // of the match that was chosen last

  function report() {
    if (!field.value.trim()) status.textContent = "";
    else if (place < 0) status.textContent = `${matches.length || "None"} found`;
    else status.textContent = `${place + 1} of ${matches.length}`;
  }

  function search() {
    kept.query = field.value;
    const wanted = field.value.trim().toLowerCase();
    const withThatId = nodes.filter((node) => node.id.toLowerCase() === wanted);
    const withThatText = nodes.filter((node) => wanted && textOf(node).includes(wanted));
    const atWordStart = withThatText.filter((node) => startsWord(textOf(node), wanted));
    for (const node of matches) node.card.classList.remove("match");
    matches = [...new Set([...withThatId, ...atWordStart, ...withThatText])];
    for (const node of matches) node.card.classList.add("match");
    place = -1;
    report();
  }

  field.addEventListener("input", () => {
    search();
    if (matches.length) show(matches[0]);
  });
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && matches.length) {
      place = event.shiftKey ? Math.max(place, 0) - 1 : place + 1;
      place = (place + matches.length) % matches.length;
      report();
      choose(matches[place]);
    } else if (event.key === "Escape" || event.key === "ArrowDown") {
      event.preventDefault();
      if (event.key === "Escape") field.value = "";
      search();
      leave();
    }
  });
  field.value = kept.query ?? "";
  search();
  return field;
}
