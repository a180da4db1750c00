// Folding the tree.
if (byId("tree")) {
  const inner = all("#tree .card button").map((button) => button.closest(".node"));
  const atFirst = new Set(all("#tree .folded"));

  const fold = (node, folded) => {
    node.classList.toggle("folded", folded);
    node.querySelector("button").ariaExpanded = String(!folded);
  };
  const foldAsAtFirst = () => inner.forEach((node) => fold(node, atFirst.has(node)));

  for (const node of inner) {
    node.querySelector("button").onclick = () => fold(node, !node.classList.contains("folded"));
    node.addEventListener("reveal", ({ target }) => target.parentElement === node || fold(node, false));
  }
  byId("expand").onclick = () => inner.forEach((node) => fold(node, false));
  byId("collapse").onclick = foldAsAtFirst;
  addEventListener("beforeprint", foldAsAtFirst); // more would not fit the sheet
}
