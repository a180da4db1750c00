// The tree: selection, folding and the keyboard, and what is kept from one drawing to the next.

import { part, select, selected } from "./app.js";
import { Camera } from "./tree_camera.js";
import { Framing, LEGIBLE } from "./tree_framing.js";
import { boxAround, drawLines, layOut, pathTo, readNodes } from "./tree_layout.js";
import { connectSearch } from "./tree_search.js";
import { loadTable, markSelectedRow, panel } from "./tree_table.js";

const STORAGE_KEY = `tree ${location.pathname}`;
const TABLE_KEY = `tree table ${location.pathname}`;
const ZOOM_STEP = 1.25;
const PAN_STEP = 80;
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// {origin, view, folded: by the id of each node, query}. It outlives edits and reloads.
let kept = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? {};
let drawing = null;
let showsTable = sessionStorage.getItem(TABLE_KEY) === "true";

class Drawing {
  constructor(section) {
    this.section = section;
    this.frame = section.querySelector(".tree-window");
    this.stage = section.querySelector(".tree-stage");
    this.nodes = readNodes(this.stage);
    this.byId = new Map(this.nodes.map((node) => [node.id, node]));
    this.lit = [];

    // Rules that were learned again use the old ids for other nodes, so nothing carries over.
    const isFresh = kept.origin !== this.frame.dataset.origin;
    if (isFresh) kept = { origin: this.frame.dataset.origin, view: { x: 0, y: 0, scale: 1 } };
    const arrivals = isFresh ? [] : this.restoreFolds();
    this.camera = new Camera(this.frame, this.stage, kept.view);
    this.framing = new Framing(this.camera, { arrange: (anchor) => this.arrange(anchor), shown: () => this.shown });
    this.arrange();
    // After pruning to the root, a scale that suited the old tree would hide the details for nothing.
    const startsAgain = arrivals.length > 0 && this.nodes.length === 1;
    if (isFresh || startsAgain) this.showFirstView();
    else if (arrivals.length) this.showArrivals(arrivals);
    this.listen();
  }

  /** Sets the view now, and again whenever the window is resized, until the user next acts. */
  frameWith(setView) {
    this.setView = setView;
    setView();
  }

  /** Shows as many levels of the tree as fit the window legibly. */
  showFirstView() {
    const folded = new Set(this.nodes.filter((node) => node.folded));
    const deepest = Math.max(...this.shown.map((node) => node.depth));
    this.frameWith(() => {
      for (let depth = deepest; depth >= Math.min(deepest, 1); depth -= 1) {
        for (const node of this.nodes) node.folded = folded.has(node) || (node.depth === depth && node.children.length > 0);
        this.arrange();
        if (this.framing.fit(LEGIBLE)) return;
      }
    });
  }

  showArrivals(arrivals) {
    const view = { ...kept.view };
    const withParents = [...new Set(arrivals.flatMap((node) => [node.parent ?? node, node]))];
    this.frameWith(() => {
      this.framing.restore(view);
      this.camera.useFreeRoom();
      this.framing.reveal(withParents);
    });
  }

  /** Follows the window, which changes as other parts arrive and as the inspector widens. */
  resized() {
    this.light(); // the selection may have changed in another tab
    if (!this.camera.measure()) return;
    if (this.setView) return this.setView();
    this.camera.useFreeRoom();
    const chosen = this.lit.find((node) => !node.card.hidden);
    if (chosen) this.camera.show(boxAround([chosen]));
  }

  /** Folds the nodes as they were. Returns those that are new, which are all unfolded. */
  restoreFolds() {
    const arrivals = this.nodes.filter((node) => !(node.id in kept.folded));
    for (const node of this.nodes) node.folded = kept.folded[node.id] ?? false;
    for (const node of arrivals) this.unfoldAbove(node);
    return arrivals;
  }

  unfoldAbove(node) {
    for (const above of pathTo(node.parent)) above.folded = false;
  }

  /** Lays out the cards. The `anchor` node keeps its place in the window. */
  arrange(anchor) {
    const before = anchor && { x: anchor.x, y: anchor.y };
    this.shown = layOut(this.nodes);
    kept.folded = Object.fromEntries(this.nodes.map((node) => [node.id, node.folded]));
    const invitation = this.stage.querySelector(".tree-invitation");
    const size = boxAround(this.shown);
    if (invitation) {
      invitation.style.top = `${size.height}px`;
      size.height += invitation.offsetHeight;
    }
    this.camera.size = size;
    const { scale } = kept.view;
    if (anchor) this.camera.pan((before.x - anchor.x) * scale, (before.y - anchor.y) * scale);
    else this.camera.pan(0, 0);
    this.light();
  }

  /** Marks the selected node and the path to it, and makes it the tree's one tab stop. */
  light() {
    for (const { card } of this.lit) {
      card.classList.remove("on-path");
      card.removeAttribute("aria-selected");
    }
    this.lit = pathTo(this.byId.get(selected()));
    for (const { card } of this.lit) card.classList.add("on-path");
    this.lit[0]?.card.setAttribute("aria-selected", "true");
    this.makeTabStop(this.lit.find((node) => !node.card.hidden) ?? this.nodes[0]);
    drawLines(this.stage.querySelector(".tree-lines"), this.shown, this.lit);
  }

  makeTabStop(node) {
    if (this.tabStop) this.tabStop.card.tabIndex = -1;
    this.tabStop = node;
    node.card.tabIndex = 0;
  }

  show(node) {
    if (node.card.hidden) {
      this.unfoldAbove(node);
      this.arrange();
    }
    this.framing.reveal([node]);
  }

  focus(node) {
    this.makeTabStop(node);
    node.card.focus({ preventScroll: true });
    this.show(node);
  }

  fold(node, folded) {
    node.folded = folded;
    this.arrange(node);
    if (!folded) this.camera.show(boxAround([node, node.children[0]]));
  }

  /** Folding all leaves the root's branches, since the root alone says nothing. */
  foldAll(folded) {
    for (const node of this.nodes) node.folded = folded && node.depth > 0 && node.children.length > 0;
    this.arrange();
    this.framing.fit(LEGIBLE);
  }

  nodeOf(element) {
    return this.byId.get(element.closest(".tree-card")?.dataset.id);
  }

  listen() {
    const { section, stage, camera } = this;
    const buttons = {
      "fold-all": () => this.foldAll(true),
      "unfold-all": () => this.foldAll(false),
      "zoom-out": () => camera.zoom(1 / ZOOM_STEP),
      "zoom-in": () => camera.zoom(ZOOM_STEP),
      fit: () => this.framing.fit(),
    };
    for (const [name, action] of Object.entries(buttons)) {
      section.querySelector(`#tree-${name}`).addEventListener("click", action);
    }
    this.searchField = connectSearch(section, this.nodes, kept, {
      show: (node) => this.show(node),
      choose: (node) => {
        choose(node);
        this.show(node);
      },
      leave: () => this.focus(this.tabStop),
    });

    const key = section.querySelector("#tree-key");
    key.addEventListener("keydown", (event) => event.key === "Escape" && (key.open = false));
    this.frame.addEventListener("pointerdown", () => (key.open = false));
    // A press on the background keeps the keys working, where it would take the focus away.
    this.frame.addEventListener("mousedown", (event) => {
      if (event.target.closest(".tree-card, button")) return;
      event.preventDefault();
      this.tabStop.card.focus({ preventScroll: true });
    });

    stage.addEventListener("click", ({ target }) => {
      const node = this.nodeOf(target);
      if (target.closest(".tree-fold")) this.fold(node, !node.folded);
      else if (node) {
        choose(node);
        this.show(node);
      }
    });
    const tree = stage.querySelector("[role=tree]");
    tree.addEventListener("keydown", (event) => this.press(event));
    tree.addEventListener("keyup", (event) => {
      if (event.key === "Tab") this.show(this.nodeOf(event.target));
      if (this.isRunning) choose(this.nodeOf(event.target));
      this.isRunning = false;
    });
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { camera, shown } = this;
    const node = this.nodeOf(event.target);
    const isOpen = node.children.length > 0 && !node.folded;
    const go = (to) => {
      if (!to) return;
      this.focus(to);
      // While a key is held, only the node where it ends is selected and looked up.
      this.isRunning = event.repeat;
      if (!event.repeat) choose(to);
    };
    const actions = {
      ArrowDown: () => go(shown[shown.indexOf(node) + 1]),
      ArrowUp: () => go(shown[shown.indexOf(node) - 1]),
      ArrowRight: () => (node.folded ? this.fold(node, false) : go(node.children[0])),
      ArrowLeft: () => (isOpen ? this.fold(node, true) : go(node.parent)),
      Home: () => go(shown[0]),
      End: () => go(shown.at(-1)),
      Enter: () => inspect(node),
      " ": () => go(node),
      "+": () => camera.zoom(ZOOM_STEP),
      "=": () => camera.zoom(ZOOM_STEP),
      "-": () => camera.zoom(1 / ZOOM_STEP),
      0: () => this.framing.fit(),
      "/": () => this.searchField.select(),
    };
    if (event.shiftKey && event.key in PANS) {
      const [right, down] = PANS[event.key];
      camera.pan(right * PAN_STEP, down * PAN_STEP);
    } else if (event.key in actions) {
      actions[event.key]();
    } else {
      return;
    }
    event.preventDefault();
  }
}

async function choose(node) {
  if (node.id !== selected()) await select(node.id);
}

async function inspect(node) {
  await choose(node);
  document.dispatchEvent(new CustomEvent("inspect"));
}

// Cards can only be measured while their tab is shown, so drawing may have to wait for that.
const frameObserver = new ResizeObserver(([{ target }]) => draw(target.closest("[data-part]")));

function draw(section) {
  if (!section?.querySelector(".tree-window")?.clientWidth) return;
  if (drawing) drawing.resized();
  else drawing = new Drawing(section);
}

/** Shows the cards or the table, whichever was chosen last. */
function showChosenView(section) {
  section.classList.toggle("as-table", showsTable);
  section.querySelector("#tree-as-tree").setAttribute("aria-pressed", !showsTable);
  section.querySelector("#tree-as-table").setAttribute("aria-pressed", showsTable);
  if (showsTable) {
    section.append(panel);
    loadTable();
  } else {
    panel.remove();
    draw(section);
  }
}

function switchView(section, toTable) {
  showsTable = toTable;
  showChosenView(section);
  showSelection();
}

function showSelection() {
  if (showsTable) markSelectedRow();
  if (!drawing?.frame.clientWidth) return;
  drawing.light();
  if (drawing.lit.length) drawing.show(drawing.lit[0]);
}

part("tree", {
  mounted(section) {
    drawing = null;
    frameObserver.disconnect();
    const frame = section.querySelector(".tree-window");
    if (!frame) return;
    frameObserver.observe(frame);
    section.querySelector("#tree-as-tree").addEventListener("click", () => switchView(section, false));
    section.querySelector("#tree-as-table").addEventListener("click", () => switchView(section, true));
    showChosenView(section);
    // The section itself gets the focus when an edit has removed the card that had it.
    section.onfocus = () => section.querySelector("[data-id][tabindex='0']")?.focus({ preventScroll: true });
  },
});

document.addEventListener("select", showSelection);
for (const type of ["pointerdown", "keydown", "wheel"]) {
  addEventListener(type, () => drawing && (drawing.setView = null), { capture: true, passive: true });
}
addEventListener("pagehide", () => {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(kept));
  sessionStorage.setItem(TABLE_KEY, showsTable);
});
