// What a typed cell means. As `rulegen predict` does, this takes another spelling than the
// table's where that can mean only one thing.

const quote = (text) => `“\u2068${text}\u2069”`;

function attempt(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function theOnlyOne(readings, text, needed) {
  const found = [...new Set(readings.filter((value) => value !== undefined))];
  if (found.length === 1) return found[0];
  if (!found.length) throw new Error(`${quote(text)} is not ${needed}.`);
  throw new Error(`${quote(text)} could mean ${found.join(" or ")}. Write it so that it cannot.`);
}

function numberWith(mark, text, { symbols }) {
  const groups = KNOWN.thousands.replace(mark, "");
  const bare = text.replace(new RegExp(`\\s*[${symbols}]\\s*`, "gu"), "").replace("\u2212", "-");
  const digits = `(\\d+|[1-9]\\d{0,2}([${groups}]\\d{3})+)([${mark}]\\d*)?|[${mark}]\\d+`;
  if (!new RegExp(`^[+-]?(${digits})(e[+-]?\\d+)?$`, "iu").test(bare)) return undefined;
  return Number(bare.replace(new RegExp(`[${groups}]`, "gu"), "").replace(mark, "."));
}

function typedNumber(text, field) {
  const read = (cell) => readNumber({ cell }, "cell", field.reading);
  const [own, other] = field.reading.decimal ? ",." : ".,";
  const readings = [numberWith(own, text, field), numberWith(other, text, field)];
  if (readings.every((number) => number === undefined)) {
    readings.push(attempt(() => read(text))); // a blank, or infinity
  } else if (readings[0] !== undefined && (text.includes(own) || (own === "." && field.thousands.includes(",")))) {
    // Rules are shown with points, so where the table has decimal commas 1.125 stays unclear.
    readings.pop();
  }
  const number = field.reading.missing?.includes(text) ? NaN : read(theOnlyOne(readings, text, "a number"));
  return Number.isNaN(number) ? null : number;
}

function typedDate(text, { reading }) {
  const read = (pattern) => attempt(() => readDate({ text }, "text", { ...reading, pattern }));
  const own = read(reading.pattern ?? "");
  return own === undefined ? theOnlyOne(KNOWN.dateFormats.map(read), text, "a date") : own;
}

/** A number, an ISO day, a boolean or text; null for a blank. */
function typedValue(typed, field) {
  const text = readCell({ typed }, "typed");
  if (field.kind === "numeric") return typedNumber(text, field);
  if (field.kind === "date") return typedDate(text, field);
  if (field.kind === "nominal") return readText({ text }, "text", field.reading);
  return theOnlyOne([attempt(() => readBoolean({ text }, "text", field.reading))], text, "true or false");
}
