// What a typed cell means. The rules' own module reads it, as it would in a service.

const quote = (text) => `“\u2068${text}\u2069”`;

/** The digits of every script stand in unbroken runs of ten, from 0. */
const plainDigits = (text) =>
  text.replace(/\p{Nd}/gu, (digit) => {
    let place = 0;
    while (/\p{Nd}/u.test(String.fromCodePoint(digit.codePointAt(0) - place - 1))) place += 1;
    return place % 10;
  });

/** Where the table writes moments as numbers, a person may still type a date. */
function cellOf(typed, { kind, clock, reading: { epoch } }) {
  const text = kind === "nominal" ? typed : plainDigits(typed);
  if (!epoch || !/^\s*\d{4}-/.test(text)) return text;
  const day = readDate({ text }, "text");
  const hour = clock ? readHour({ text }, "text", day) : 0;
  return epoch[0] + ((Date.parse(day) / 3600000 + hour) * epoch[1]) / 24;
}

/** A number, an ISO day, a boolean or text; null for a blank. */
function valueOf(cell, { kind, clock, reading }) {
  const given = [{ cell }, "cell", reading];
  const value =
    kind === "numeric" ? readNumber(...given)
    : kind === "date" ? readDate(...given)
    : kind === "boolean" ? readBoolean(...given)
    : readText(...given);
  if (clock) readHour({ cell }, "cell", value, reading.epoch);
  return Number.isNaN(value) ? null : value;
}
