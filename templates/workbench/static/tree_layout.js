// Where the tree's cards stand, and the lines between them. Nothing recurses, so any depth is safe.

const COLUMN_GAP = 32;
const ROW_GAP = 8;
const ADDED_GAP = 26; // under a rule that is tried first
const STEM = 18; // how far below a card's top its lines meet it
const BEND = 8;
const FOLD_BUTTON = 84; // the room that a folded card's button takes beside it

/** Returns the nodes in preorder, each with its card, its parent and its children. */
export function readNodes(stage) {
  const roots = [];
  const ancestors = [];
  const nodes = [...stage.querySelectorAll(".tree-card")].map((card) => {
    const depth = card.getAttribute("aria-level") - 1;
    const parent = ancestors[depth - 1];
    const folded = card.getAttribute("aria-expanded") === "false";
    const node = { id: card.dataset.id, card, depth, parent, folded, children: [] };
    node.siblings = parent?.children ?? roots;
    card.setAttribute("aria-posinset", node.siblings.push(node));
    ancestors[depth] = node;
    return node;
  });
  for (const { card, siblings } of nodes) card.setAttribute("aria-setsize", siblings.length);
  return nodes;
}

/** Returns a node and those above it, up to the root. */
export function pathTo(node) {
  const path = [];
  for (let step = node; step; step = step.parent) path.push(step);
  return path;
}

/** Returns the smallest box that holds these nodes. */
export function boxAround(nodes) {
  let [left, top, right, bottom] = [Infinity, Infinity, 0, 0];
  for (const node of nodes) {
    left = Math.min(left, node.x);
    top = Math.min(top, node.y);
    right = Math.max(right, node.x + node.width + (node.folded ? FOLD_BUTTON : 0));
    bottom = Math.max(bottom, node.y + node.height);
  }
  return { x: left, y: top, width: right - left, height: bottom - top };
}

/** Hides what is folded away, and places each other card. Returns the nodes that are shown. */
export function layOut(nodes) {
  for (const node of nodes) {
    const { card, parent } = node;
    card.hidden = Boolean(parent && (parent.folded || parent.card.hidden));
    if (node.children.length) card.setAttribute("aria-expanded", !node.folded);
  }
  const shown = nodes.filter((node) => !node.card.hidden);

  // All cards are measured before any is moved, so that the browser lays them out only once.
  for (const node of shown) {
    node.width = node.card.offsetWidth;
    node.height = node.card.offsetHeight;
  }

  // A first branch stands beside its parent, and a later one under all that is in its way.
  let bottom = 0;
  for (const node of shown) {
    const { card, parent } = node;
    const isFirstBranch = parent?.children[0] === node;
    node.x = parent ? parent.x + parent.width + COLUMN_GAP : 0;
    node.y = isFirstBranch ? parent.y : bottom;
    const gap = card.classList.contains("is-added") ? ADDED_GAP : ROW_GAP;
    bottom = Math.max(bottom, node.y + node.height + gap);
    card.style.left = `${node.x}px`;
    card.style.top = `${node.y}px`;
  }
  return shown;
}

function lineTo(node) {
  const { parent, x, y } = node;
  const start = `M${parent.x + parent.width} ${parent.y + STEM}`;
  if (y === parent.y) return `${start}H${x}`;
  const trunk = x - COLUMN_GAP / 2;
  return `${start}H${trunk - BEND}q${BEND} 0 ${BEND} ${BEND}V${y + STEM - BEND}q0 ${BEND} ${BEND} ${BEND}H${x}`;
}

function line(route, width, className) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("d", route);
  path.setAttribute("stroke-width", width);
  path.setAttribute("class", className);
  return path;
}

/** Draws the line to each node that is shown. Those in `lit` come last, so they lie on top. */
export function drawLines(svg, shown, lit) {
  const lines = document.createDocumentFragment();
  const branchLine = (node, className) => line(lineTo(node), 1.5 + 9 * node.card.dataset.share, className);
  for (const node of shown) {
    if (node.parent) lines.append(branchLine(node, "branch"));
    if (node.card.classList.contains("is-added")) {
      lines.append(line(`M${STEM} ${node.y + node.height}v${ADDED_GAP}`, 1.5, "otherwise"));
    }
  }
  for (const node of lit) {
    if (node.parent && !node.card.hidden) lines.append(branchLine(node, "lit"));
  }
  svg.replaceChildren(lines);
}
