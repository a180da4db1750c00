// Chooses the scale at which nodes are shown, and with it how much their cards say.

import { boxAround } from "./tree_layout.js";

const DETAILED = 0.8; // below this scale, a card shows only its test and its figure, in large type
const LARGEST_BRIEF = 0.79;
export const LEGIBLE = 0.55; // the smallest scale that is chosen unless the user asks for less
const FAR = 0.38; // below this scale, a card shows only its figure

export class Framing {
  /** `arrange(anchor)` lays the cards out again, and `shown()` returns those that are not folded away. */
  constructor(camera, { arrange, shown }) {
    Object.assign(this, { camera, arrange, shown });
    this.classes = camera.stage.classList;
    this.classes.toggle("brief", camera.view.scale < DETAILED);
    this.classes.toggle("far", camera.view.scale < FAR);
    camera.onZoom = (x, y) => this.#followScale(this.#nearest(x, y));
  }

  /** Shows the whole tree, but at no less than the `smallest` scale. Returns whether it fits. */
  fit(smallest = 0) {
    const scale = this.#scaleFor(this.shown(), 1);
    this.#setScale(Math.max(scale, smallest));
    this.camera.center();
    return scale >= smallest;
  }

  /** Brings nodes into view legibly, with as little change as it can. */
  reveal(nodes) {
    const { camera } = this;
    const { scale } = camera.view;
    if (scale < FAR) this.#setScale(LEGIBLE, nodes[0]);
    else if (nodes.length > 1 && camera.scaleToFit(boxAround(nodes)) < scale) {
      this.#setScale(Math.max(this.#scaleFor(nodes, scale), Math.min(scale, LEGIBLE)), nodes[0]);
    }
    camera.show(boxAround(nodes));
  }

  /** Returns to an earlier {x, y, scale}. */
  restore(view) {
    this.#setScale(view.scale);
    Object.assign(this.camera.view, view);
    this.camera.pan(0, 0);
  }

  /** Returns the scale at which nodes fit. Brief cards are lower, so each kind is measured in turn. */
  #scaleFor(nodes, largest) {
    const fitting = (isBrief) => {
      this.#setBrief(isBrief, nodes[0]);
      return Math.min(largest, this.camera.scaleToFit(boxAround(nodes)));
    };
    const detailed = fitting(false);
    return detailed >= DETAILED ? detailed : Math.min(fitting(true), LARGEST_BRIEF);
  }

  #setScale(scale, anchor) {
    const { view } = this.camera;
    view.x += (anchor?.x ?? 0) * (view.scale - scale);
    view.y += (anchor?.y ?? 0) * (view.scale - scale);
    view.scale = scale;
    this.#followScale(anchor);
    this.camera.pan(0, 0);
  }

  #followScale(anchor) {
    const { scale } = this.camera.view;
    this.classes.toggle("far", scale < FAR);
    this.#setBrief(scale < DETAILED, anchor);
  }

  #setBrief(isBrief, anchor) {
    if (this.classes.contains("brief") === isBrief) return;
    this.classes.toggle("brief", isBrief);
    this.arrange(anchor);
  }

  /** Returns the node that is nearest to a point of the window. */
  #nearest(x, y) {
    const { view } = this.camera;
    const distance = (node) =>
      Math.hypot(view.x + (node.x + node.width / 2) * view.scale - x, view.y + (node.y + node.height / 2) * view.scale - y);
    return this.shown().reduce((best, node) => (distance(node) < distance(best) ? node : best));
  }
}
