// The groups of a column's categories. Selected categories move by dragging, a button or a key.

export function groupEditor(editor, changed) {
  const container = editor.querySelector(".category-groups");
  const filter = editor.querySelector(".category-filter");
  const groups = () => [...container.children];
  const categoriesOf = (group) => [...group.querySelectorAll(".category")];
  const shown = (parent) => categoriesOf(parent).filter((category) => !category.hidden);
  const groupOf = (element) => element.closest(".category-group");
  const isSelected = (category) => category.getAttribute("aria-pressed") === "true";
  const selection = () => categoriesOf(container).filter(isSelected);
  const withSelection = (category) => (isSelected(category) ? selection() : [category]);
  const addButton = editor.querySelector(".add-group");
  let dragged = null;
  let lastClicked = null;

  function sizeOf(group) {
    const [all, visible] = [categoriesOf(group).length, shown(group).length];
    if (visible < all) return `${visible} of ${all}`;
    return all > 1 ? `${all} categories` : "";
  }

  // Each group is one stop for the Tab key, however many categories it has.
  function relabel() {
    const chosen = selection();
    addButton.textContent = chosen.length ? `Move ${chosen.length} to a new group` : "+ New group";
    groups().forEach((group, index) => {
      const categories = categoriesOf(group);
      const [firstShown] = shown(group);
      group.querySelector("h4").textContent = `Group ${index + 1}`;
      group.querySelector(".group-size").textContent = sizeOf(group);
      group.setAttribute("aria-label", `Group ${index + 1}`);
      group.querySelector(".remove-group").hidden = groups().length <= 2;
      group.querySelector(".move-here").hidden = chosen.every((category) => group.contains(category));
      for (const category of categories) category.tabIndex = category === firstShown ? 0 : -1;
    });
  }

  function setSelected(categories, state) {
    for (const category of categories) category.setAttribute("aria-pressed", state);
    relabel();
  }

  function toggle(category, isRange) {
    const all = shown(container);
    const anchor = isRange && all.includes(lastClicked) ? lastClicked : category;
    const [first, last] = [all.indexOf(anchor), all.indexOf(category)].sort((a, b) => a - b);
    setSelected(all.slice(first, last + 1), isRange || !isSelected(category));
    lastClicked = category;
  }

  function addGroup() {
    container.append(editor.querySelector("template").content.cloneNode(true));
    return container.lastElementChild;
  }

  function move(categories, group) {
    const rank = (category) => Number(category.dataset.rank);
    const all = new Set([...categoriesOf(group), ...categories]);
    group.querySelector(".categories").append(...[...all].sort((a, b) => rank(a) - rank(b)));
    setSelected(categories, false);
    changed();
  }

  // A selected category takes the rest of the selection along.
  function moveAlong(category, group) {
    if (!group) return;
    move(withSelection(category), group);
    category.focus();
  }

  function neighbour(group, step) {
    return groups().at((groups().indexOf(group) + step) % groups().length);
  }

  function removeGroup(group) {
    const heir = group.previousElementSibling ?? group.nextElementSibling;
    group.remove();
    move(categoriesOf(group), heir);
    addButton.focus();
  }

  container.addEventListener("click", ({ target, shiftKey }) => {
    const [button, group] = [target.closest("button"), groupOf(target)];
    if (button?.matches(".category")) toggle(button, shiftKey);
    else if (button?.matches(".move-here")) moveAlong(selection()[0], group);
    else if (button?.matches(".remove-group")) removeGroup(group);
  });

  container.addEventListener("keydown", (event) => {
    const category = event.target.closest(".category");
    if (!category || event.ctrlKey || event.metaKey || event.altKey) return;
    const sideways = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const downwards = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const all = shown(container);
    if (sideways) moveAlong(category, neighbour(groupOf(category), sideways));
    else if (downwards) all[all.indexOf(category) + downwards]?.focus();
    else if (/^[1-9]$/.test(event.key)) moveAlong(category, groups()[event.key - 1]);
    else return;
    event.preventDefault();
  });

  container.addEventListener("dragstart", (event) => {
    dragged = event.target.closest?.(".category");
    event.dataTransfer.setData("text/plain", dragged?.dataset.name ?? "");
  });
  container.addEventListener("dragover", (event) => {
    if (!dragged) return;
    event.preventDefault();
    for (const group of groups()) group.classList.toggle("drop-target", group.contains(event.target));
  });
  container.addEventListener("drop", (event) => {
    event.preventDefault();
    if (dragged) moveAlong(dragged, groupOf(event.target));
  });
  container.addEventListener("dragend", () => {
    dragged = null;
    for (const group of groups()) group.classList.remove("drop-target");
  });

  filter?.addEventListener("input", () => {
    const wanted = filter.value.trim().toLowerCase();
    for (const category of categoriesOf(container)) {
      category.hidden = !category.dataset.name.toLowerCase().includes(wanted);
    }
    relabel();
  });
  filter?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    setSelected(shown(container), true);
    shown(container)[0]?.focus();
  });
  addButton.addEventListener("click", () => {
    const group = addGroup();
    move(selection(), group);
    group.scrollIntoView({ block: "nearest" });
  });

  relabel();
  const valueOf = (category) => JSON.parse(category.dataset.value);
  return {
    read: () => ({ groups: groups().map((group) => categoriesOf(group).map(valueOf)) }),
    write(draft) {
      const byValue = new Map(categoriesOf(container).map((category) => [valueOf(category), category]));
      container.replaceChildren();
      for (const values of draft.groups) {
        addGroup().querySelector(".categories").append(...values.map((value) => byValue.get(value)));
      }
      setSelected(selection(), false);
    },
    showFigures(figures) {
      groups().forEach((group, index) => {
        group.querySelector(".group-figures").innerHTML = figures[index] ?? "";
      });
    },
  };
}
