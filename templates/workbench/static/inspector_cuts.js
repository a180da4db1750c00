// The cuts of a number or a date. Each has a handle on the plot and a field below it.
// The server sends the stops: round values, each with its place along the plot from 0 to 1.

const WITH_THOUSANDS = /^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/;
const LABEL_GAP = 6; // pixels

function parseNumber(text) {
  if (!text) return NaN;
  return Number(WITH_THOUSANDS.test(text) ? text.replaceAll(",", "") : text);
}

export function cutEditor(editor, changed) {
  const plot = editor.querySelector(".value-plot");
  const [track, fields] = [".cut-track", ".cut-fields"].map((name) => editor.querySelector(name));
  const stops = JSON.parse(plot.dataset.stops);
  const parse = plot.dataset.kind === "date" ? Date.parse : parseNumber;
  const hasWholeStops = stops.every((stop) => /^-?\d+$/.test(stop.text));
  const cuts = [];

  // Among whole numbers, the cut "<15" stands where 14 does, so that 15 is drawn above it.
  function numberOf(text) {
    const number = parse(text.replace("<", "").trim());
    return text.includes("<") && hasWholeStops ? Math.ceil(number) - 1 : number;
  }

  function placeOf(text) {
    const number = numberOf(text);
    const next = stops.findIndex((stop) => numberOf(stop.text) >= number);
    if (next <= 0) return next === 0 ? stops[0].place : stops.at(-1).place;
    const [low, high] = [stops[next - 1], stops[next]];
    const share = (number - numberOf(low.text)) / (numberOf(high.text) - numberOf(low.text));
    return low.place + share * (high.place - low.place);
  }

  // The stops that no other cut stands on.
  function freeStops(cut) {
    const taken = cuts.filter((other) => other !== cut).map(({ input }) => numberOf(input.value));
    return stops.filter((stop) => !taken.includes(numberOf(stop.text)));
  }

  function nearestStop(place, cut) {
    const distance = (stop) => Math.abs(stop.place - place);
    return freeStops(cut).sort((a, b) => distance(a) - distance(b))[0];
  }

  function pointedPlace({ clientX }) {
    const { left, width } = track.getBoundingClientRect();
    return (clientX - left) / width;
  }

  function draw({ input, handle }) {
    handle.hidden = Number.isNaN(numberOf(input.value));
    input.setAttribute("aria-invalid", handle.hidden);
    if (handle.hidden) return;
    const percent = 100 * placeOf(input.value);
    handle.style.left = `${percent}%`;
    handle.classList.toggle("near-end", percent > 90);
    handle.firstElementChild.textContent = input.value;
    handle.setAttribute("aria-valuenow", Math.round(percent));
    handle.setAttribute("aria-valuetext", input.value);
    staggerLabels();
  }

  // A label that would touch the one before it drops to a second line.
  function staggerLabels() {
    const labels = cuts.map(({ handle }) => [handle, handle.firstElementChild.getBoundingClientRect()]);
    let takenUpTo = -Infinity;
    for (const [handle, { left, right }] of labels.sort(([, a], [, b]) => a.left - b.left)) {
      const isLowered = handle.classList.toggle("lowered", left < takenUpTo + LABEL_GAP);
      if (!isLowered) takenUpTo = right;
    }
  }

  function moveTo(cut, stop) {
    if (!stop || stop.text === cut.input.value) return;
    cut.input.value = stop.text;
    draw(cut);
    changed();
  }

  function stepBy(cut, steps) {
    const direction = Math.sign(steps);
    const number = numberOf(cut.input.value);
    const ahead = freeStops(cut).filter((stop) => direction * (numberOf(stop.text) - number) > 0);
    if (direction < 0) ahead.reverse();
    moveTo(cut, ahead.slice(0, Math.abs(steps)).at(-1));
  }

  // Moving an element takes its focus away, so the focus is put back.
  function sortFields() {
    const focused = document.activeElement;
    const sorted = cuts.toSorted((a, b) => numberOf(a.input.value) - numberOf(b.input.value));
    if (sorted.every((cut, index) => cut.field === fields.children[index])) return;
    fields.prepend(...sorted.map((cut) => cut.field));
    focused?.focus();
  }

  function remove(cut) {
    cuts.splice(cuts.indexOf(cut), 1);
    cut.handle.remove();
    cut.field.remove();
    staggerLabels();
    editor.querySelector(".add-cut").focus();
    changed();
  }

  function startDrag(cut, event) {
    event.preventDefault();
    cut.handle.focus();
    cut.handle.setPointerCapture(event.pointerId);
    cut.handle.onpointermove = (move) => {
      // A click that trembles must not round a cut that was typed.
      if (Math.abs(move.clientX - event.clientX) < 3 && !cut.isDragged) return;
      cut.isDragged = true;
      moveTo(cut, nearestStop(pointedPlace(move), cut));
    };
    cut.handle.onlostpointercapture = () => {
      cut.handle.onpointermove = null;
      cut.isDragged = false;
      sortFields();
    };
  }

  function onKey(cut, event) {
    const onHandle = event.target === cut.handle;
    const sideways = { ArrowRight: 1, ArrowLeft: -1, Home: -Infinity, End: Infinity };
    const steps = { ArrowUp: 1, ArrowDown: -1, ...(onHandle && sideways) }[event.key];
    if (steps) stepBy(cut, event.shiftKey ? 10 * steps : steps);
    else if (onHandle && ["Delete", "Backspace"].includes(event.key)) remove(cut);
    else if (event.key !== "Enter") return;
    event.preventDefault();
    sortFields();
  }

  function add(text) {
    const [handle, field] = editor.querySelector("template").content.cloneNode(true).children;
    const cut = { handle, field, input: field.querySelector("input") };
    cuts.push(cut);
    cut.input.value = text;
    track.append(handle);
    fields.lastElementChild.before(field);
    draw(cut);
    sortFields();
    handle.addEventListener("pointerdown", (event) => startDrag(cut, event));
    handle.addEventListener("keydown", (event) => onKey(cut, event));
    cut.input.addEventListener("keydown", (event) => onKey(cut, event));
    cut.input.addEventListener("input", () => {
      draw(cut);
      changed();
    });
    field.querySelector("button").addEventListener("click", () => remove(cut));
    return cut;
  }

  // The middle one of the most quantiles that lie between two cuts, so that both halves have rows.
  function middleOfLargestBranch() {
    const taken = cuts.map(({ input }) => numberOf(input.value));
    const free = JSON.parse(plot.dataset.quantiles).filter((text) => !taken.includes(numberOf(text)));
    const branches = [...taken, null].map(() => []);
    for (const text of free) branches[taken.filter((cut) => cut < numberOf(text)).length].push(text);
    const [largest] = branches.sort((a, b) => b.length - a.length);
    return largest[Math.floor(largest.length / 2)];
  }

  plot.querySelector("svg").addEventListener("pointerdown", (event) => {
    const place = pointedPlace(event);
    const stop = event.button === 0 && place >= 0 && place <= 1 && nearestStop(place);
    if (!stop) return;
    startDrag(add(stop.text), event);
    changed();
  });
  editor.querySelector(".add-cut").addEventListener("click", () => {
    const { input } = add(middleOfLargestBranch() ?? "");
    input.focus();
    input.select();
    changed();
  });
  JSON.parse(plot.dataset.cuts).forEach(add);
  return {
    read: () => ({ cuts: cuts.map(({ input }) => input.value) }),
    write(draft) {
      for (const { handle, field } of cuts.splice(0)) {
        handle.remove();
        field.remove();
      }
      draft.cuts.forEach(add);
    },
  };
}
