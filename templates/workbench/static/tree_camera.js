// Pan and zoom: which part of the tree's stage is seen through its window.

const MARGIN = 16; // pixels kept free around what is brought into view
const KEPT_IN_VIEW = 80; // pixels of the tree that cannot be pushed out of the window
const SMALLEST = 0.1;
const LARGEST = 2;
const DRAG_STARTS = 4; // pixels that a pointer moves before a click becomes a drag
const LINE_HEIGHT = 16; // for wheels that count in lines

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Returns the shift that brings a span into the room, or else shows its start. */
function shiftInto(start, end, room) {
  const shift = Math.min(0, room - MARGIN - end);
  return Math.max(shift, MARGIN - start);
}

export class Camera {
  /** `view` is {x, y, scale}. It is changed in place, so that its owner can keep it. */
  constructor(frame, stage, view) {
    Object.assign(this, { frame, stage, view });
    this.size = { width: 0, height: 0 }; // of the drawing, before it is scaled
    this.room = { width: frame.clientWidth, height: frame.clientHeight };
    frame.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.#followPointers();
  }

  /** Measures the window again, and returns whether its size has changed. */
  measure() {
    const before = this.room;
    this.room = { width: this.frame.clientWidth, height: this.frame.clientHeight };
    return before.width !== this.room.width || before.height !== this.room.height;
  }

  /** Slides what is cut off on the left into any room that is free on the right. */
  useFreeRoom() {
    const { view, size, room } = this;
    const free = room.width - MARGIN - (view.x + size.width * view.scale);
    this.pan(Math.max(0, Math.min(MARGIN - view.x, free)), 0);
  }

  pan(right, down) {
    const { view, size, room } = this;
    const within = (place, length, space) => {
      const kept = Math.min(KEPT_IN_VIEW, length * view.scale);
      return clamp(place, kept - length * view.scale, space - kept);
    };
    view.x = within(view.x + right, size.width, room.width);
    view.y = within(view.y + down, size.height, room.height);
    this.stage.style.transform = `translate(${Math.round(view.x)}px, ${Math.round(view.y)}px) scale(${view.scale})`;
  }

  /** Zooms about a point of the window, which stays where it is. */
  zoom(factor, x = this.room.width / 2, y = this.room.height / 2) {
    const { view } = this;
    const smallest = Math.min(SMALLEST, this.scaleToFit(this.size));
    const scale = clamp(view.scale * factor, smallest, LARGEST);
    const growth = scale / view.scale - 1;
    view.scale = scale;
    this.pan((view.x - x) * growth, (view.y - y) * growth);
    this.onZoom?.(x, y);
  }

  center() {
    const { view, size, room } = this;
    view.x = Math.max(MARGIN, (room.width - size.width * view.scale) / 2);
    view.y = Math.max(MARGIN, (room.height - size.height * view.scale) / 3);
    this.pan(0, 0);
  }

  /** Moves as little as it can to show a box of the stage. */
  show(box) {
    const { view, room } = this;
    const left = view.x + box.x * view.scale;
    const top = view.y + box.y * view.scale;
    const right = shiftInto(left, left + box.width * view.scale, room.width);
    const down = shiftInto(top, top + box.height * view.scale, room.height);
    this.pan(right, down);
  }

  scaleToFit({ width, height }) {
    const free = (length) => Math.max(length - 2 * MARGIN, 1);
    return Math.min(free(this.room.width) / width, free(this.room.height) / height);
  }

  #zoomAt(factor, clientX, clientY) {
    const { left, top } = this.frame.getBoundingClientRect();
    this.zoom(factor, clientX - left, clientY - top);
  }

  #wheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_HEIGHT;
    const [right, down] = [event.deltaX * unit, event.deltaY * unit];
    // A pinch on a touchpad arrives as many small turns of the wheel with Ctrl held.
    if (event.ctrlKey || event.metaKey) this.#zoomAt(Math.exp(-clamp(down, -25, 25) / 100), event.clientX, event.clientY);
    else if (event.shiftKey && !right) this.pan(-down, 0);
    else this.pan(-right, -down);
  }

  /** One pointer drags the stage, and two pinch it. */
  #followPointers() {
    const { frame } = this;
    const pointers = new Map();
    const distance = (from, to) => Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY);

    frame.addEventListener("pointerdown", (event) => {
      if (event.button < 2) pointers.set(event.pointerId, event);
    });
    frame.addEventListener("pointermove", (event) => {
      if (!event.buttons) pointers.delete(event.pointerId); // it was let go outside the window
      const last = pointers.get(event.pointerId);
      if (!last) return;
      if (!frame.hasPointerCapture(event.pointerId)) {
        if (distance(last, event) < DRAG_STARTS) return;
        frame.setPointerCapture(event.pointerId); // this also keeps the click from the card
        frame.classList.add("dragged");
      }
      pointers.set(event.pointerId, event);
      this.pan((event.clientX - last.clientX) / pointers.size, (event.clientY - last.clientY) / pointers.size);
      const other = [...pointers.values()].find((pointer) => pointer !== event);
      if (other && distance(other, last)) {
        const factor = distance(other, event) / distance(other, last);
        this.#zoomAt(factor, (event.clientX + other.clientX) / 2, (event.clientY + other.clientY) / 2);
      }
    });
    for (const type of ["pointerup", "pointercancel"]) {
      frame.addEventListener(type, (event) => {
        pointers.delete(event.pointerId);
        frame.classList.remove("dragged");
      });
    }
  }
}
