// The groups of a column's categories. A category moves by dragging, clicking or a key.

export function groupEditor(editor, changed) {
  const container = editor.querySelector(".category-groups");
  const filter = editor.querySelector(".category-filter");
  const groups = () => [...container.children];
  const categoriesOf = (group) => [...group.querySelectorAll(".category")];
  const shown = (parent) => categoriesOf(parent).filter((category) => !category.hidden);
  const groupOf = (element) => element.closest(".category-group");
  let dragged = null;

  function sizeOf(group) {
    const [all, visible] = [categoriesOf(group).length, shown(group).length];
    if (visible < all) return `${visible} of ${all}`;
    return all > 1 ? `${all} categories` : "";
  }

  // Each group is one stop for the Tab key, however many categories it has.
  function relabel() {
    groups().forEach((group, index) => {
      const categories = categoriesOf(group);
      const [firstShown] = shown(group);
      group.querySelector("h4").textContent = `Group ${index + 1}`;
      group.querySelector(".group-size").textContent = sizeOf(group);
      group.setAttribute("aria-label", `Group ${index + 1}`);
      group.querySelector(".remove-group").hidden = groups().length <= 2;
      group.querySelector(".take-matches").hidden = !filter?.value.trim();
      for (const category of categories) category.tabIndex = category === firstShown ? 0 : -1;
    });
  }

  function move(categories, group) {
    const rank = (category) => Number(category.dataset.rank);
    const all = new Set([...categoriesOf(group), ...categories]);
    group.querySelector(".categories").append(...[...all].sort((a, b) => rank(a) - rank(b)));
    relabel();
    changed();
  }

  function moveOne(category, group) {
    if (!group || group === groupOf(category)) return;
    move([category], group);
    category.focus();
  }

  function neighbour(group, step) {
    return groups().at((groups().indexOf(group) + step) % groups().length);
  }

  function removeGroup(group) {
    const heir = group.previousElementSibling ?? group.nextElementSibling;
    group.remove();
    move(categoriesOf(group), heir);
    editor.querySelector(".add-group").focus();
  }

  container.addEventListener("click", ({ target }) => {
    const [button, group] = [target.closest("button"), groupOf(target)];
    if (button?.matches(".category")) moveOne(button, neighbour(group, 1));
    else if (button?.matches(".take-matches")) move(shown(container), group);
    else if (button?.matches(".remove-group")) removeGroup(group);
  });

  container.addEventListener("keydown", (event) => {
    const category = event.target.closest(".category");
    if (!category || event.ctrlKey || event.metaKey || event.altKey) return;
    const sideways = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const downwards = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const all = shown(container);
    if (sideways) moveOne(category, neighbour(groupOf(category), sideways));
    else if (downwards) all[all.indexOf(category) + downwards]?.focus();
    else if (/^[1-9]$/.test(event.key)) moveOne(category, groups()[event.key - 1]);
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
    if (dragged) moveOne(dragged, groupOf(event.target));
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
  editor.querySelector(".add-group").addEventListener("click", () => {
    container.append(editor.querySelector("template").content.cloneNode(true));
    relabel();
    container.lastElementChild.scrollIntoView({ block: "nearest" });
  });

  relabel();
  const valuesOf = (group) => categoriesOf(group).map(({ dataset }) => JSON.parse(dataset.value));
  return { read: () => ({ groups: groups().map(valuesOf) }) };
}
