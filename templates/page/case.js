// Trying a case. The answer comes from the rules' own module; the path and any blame from KNOWN.
{
  const fields = KNOWN.fields.map((field, i) => ({ ...field, input: byId(`field-${i}`), small: byId(`hint-${i}`) }));
  const nodes = all("#tree .node");
  const testOf = new Map(nodes.map((node, i) => [node, KNOWN.nodes[i]]));

  function passes([field, values, only, above, upTo, missing], row) {
    const value = row[field];
    if (value === null) return missing;
    return values.includes(value) === only && (above === null || value > above) && (upTo === null || value <= upTo);
  }

  function remark(field, text) {
    field.small.textContent = text || field.hint;
    field.small.classList.toggle("remark", Boolean(text));
  }

  /** A moment that is written as a number has its time of day in it. */
  const isBareDay = (text) => !text.includes(":") && Number.isNaN(Number(text));

  /** Undefined where the field cannot be read. */
  function readField(field) {
    const { input, values } = field;
    let value, cell, message;
    try {
      const typed = cellOf(input.value, field);
      value = valueOf(typed, field);
      cell = typed;
      const loosely = (text) => text.toLowerCase().replace(/[\s_-]+/g, "");
      if (field.kind === "nominal" && value !== null && !values.includes(value)) {
        const meant = values.find((known) => loosely(known) === loosely(value));
        message = meant && `Did you mean ${quote(meant)}?`;
      } else if (field.clock && field.kind === "date" && value !== null && isBareDay(input.value)) {
        message = `Read as ${value} at midnight. Add the time if you know it.`;
      } else if (field.kind !== "nominal" && input.value.trim() && String(value) !== input.value.trim().slice(0, field.clock ? 10 : undefined)) {
        message = `Read as ${value ?? "blank"}.`;
      }
    } catch (error) {
      message = `${quote(input.value)} is not ${error.message.match(/needs (.*?), not/)[1]}${field.hint ? ` (${field.hint})` : ""}.`;
    }
    remark(field, message);
    input.ariaInvalid = String(cell === undefined);
    return cell;
  }

  /** Marks the row's path. Gives the field that fits no branch, if there is one. */
  function walk(row, rule) {
    for (let node = nodes[0]; ; ) {
      node.classList.add("on");
      const [card, ...branches] = node.children;
      node = branches.find((branch) => passes(testOf.get(branch), row));
      if (node) continue;
      reveal(card);
      if (!branches.length) return [];
      card.classList.add("fired");
      card.append(make("span", { className: "stop", textContent: `No branch fits: ${rule.id} answers.` }));
      return [testOf.get(branches[0])[0]];
    }
  }

  /** In a list: the fields with a value that training never had, or that no rule takes. */
  function surprises(row, rule) {
    if (KNOWN.surprises.length) return KNOWN.surprises.filter((test) => passes(test, row)).map(([i]) => i);
    const isStrange = (field, i) =>
      (field.kind === "nominal" || row[i] === null) && !KNOWN.tests.some((test) => test[0] === i && passes(test, row));
    return rule.isFallback ? KNOWN.tested.flatMap((field, i) => (isStrange(field, i) ? [i] : [])) : [];
  }

  function mark(row, rule) {
    const leaf = byId(`leaf-${rule.id}`);
    for (const element of [byId(rule.id), leaf]) element?.classList.add("fired");
    reveal(byId(rule.id));
    if (nodes.length) return leaf?.classList.contains("added") ? [] : walk(row, rule);
    const steps = all(".step");
    steps.slice(0, steps.indexOf(leaf)).forEach((step) => step.classList.add("passed"));
    return surprises(row, rule);
  }

  function blame(culprits, row) {
    for (const i of culprits.flatMap((j) => KNOWN.tested[j].fields)) fields[i].input.classList.add("blamed");
    const causes = culprits.map((i) => `${KNOWN.tested[i].label} is ${row[i] === null ? "blank" : quote(row[i])}`);
    return causes.length ? ` The rules were not learned from such a row: ${causes.join(", ")}.` : "";
  }

  function tryCase() {
    const answer = byId("answer");
    all(".stop").forEach((stop) => stop.remove());
    for (const element of all(".fired, .on, .passed, .blamed")) element.classList.remove("fired", "on", "passed", "blamed");
    unlight();
    delete answer.dataset.rule;
    const cells = fields.map(readField);
    const unread = fields.filter((_, i) => cells[i] === undefined);
    if (unread.length) {
      answer.textContent = unread.map((field) => `${field.label}: ${field.small.textContent}`).join(" ");
      return;
    }
    const given = Object.fromEntries(fields.map(({ name }, i) => [name, cells[i]]));
    const rule = explain(given);
    const row = testedValues(given).map((value) => (Number.isNaN(value) ? null : value));
    answer.dataset.rule = rule.id;
    const [then, basis] = KNOWN.answers[rule.id];
    answer.replaceChildren(
      make("strong", { textContent: `\u2068${then}\u2069` }),
      rule.isFallback ? ", by fallback " : ", by rule ",
      byId(rule.id) ? make("a", { href: `#${rule.id}`, textContent: rule.id }) : rule.id,
      rule.name ? ` ${quote(rule.name)}` : "",
      rule.when === "otherwise" ? ", as no rule fits." : `: ${rule.when}.`,
      basis && ` ${basis}`,
      blame(mark(row, rule), row),
      make("span", { className: "note", textContent: rule.note }),
    );
  }

  byId("case").oninput = tryCase;
  byId("case").addEventListener("keydown", ({ key }) => key === "Enter" && tryCase());
  addEventListener("pageshow", () => fields.some(({ input }) => input.value) && tryCase());
}
