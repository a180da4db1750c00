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
  const read = (pattern, epoch) => attempt(() => readDate({ text }, "text", { ...reading, pattern, epoch }));
  const own = read(reading.pattern ?? "", reading.epoch);
  return own === undefined ? theOnlyOne(KNOWN.dateFormats.map((pattern) => read(pattern)), text, "a date") : own;
}

/** A number, an ISO day, a boolean or text; null for a blank. */
function typedValue(typed, field) {
  const text = readCell({ typed }, "typed");
  if (field.kind === "numeric") return typedNumber(text, field);
  if (field.kind === "date") return typedDate(text, field);
  if (field.kind === "nominal") return readText({ text }, "text", field.reading);
  return theOnlyOne([attempt(() => readBoolean({ text }, "text", field.reading))], text, "true or false");
}

/** The cell that the rules' module gets: a typed value, with any time that was typed beside it. */
function cellOf(typed, value, { kind, clock, reading }) {
  const isNumber = reading.epoch && !isNaN(typed);
  if (value === null || isNumber) return value && typed;
  const hour = clock ? attempt(() => readHour({ typed }, "typed", value)) : 0;
  if (hour === undefined) throw new Error(`${quote(typed)} has no time such as 17:30.`);
  if (kind !== "date") return value;
  if (!reading.epoch) return `${value} ${hour}:00`;
  const [zero, perDay] = reading.epoch;
  return zero + ((Date.parse(value) / 3600000 + hour) * perDay) / 24;
}
