// What depends on the kind of labels, for one class an example. sets.js and words.js replace parts.

const classOf = new Map(labels.map((label, position) => [label, position]));

const labelling = {
  noun: "label",
  idOf: (example) => page.ids?.[example] ?? `${examples.row[example]}`,
  stateOf: (example) => entryOf(example).kind ?? "open",
  labelOf: (example) => entryOf(example).label ?? givenOf(example),
  nameOf: (label) => classes[classOf.get(label)] ?? label,
  // The label that a file's cell means, if it is one of this data's.
  known: (cell) => labels[classOf.get(cell) ?? positionAmong(labels, cell)],
  // The examples whose decisions stand or fall together, and those that a card stands for.
  fellowsOf: (example) => [example],
  cardsFor: (list) => list,
  // Entries by id that the saved file needs in place of the record's.
  mended: () => [],
  textOf: (example) => valuesOf(example)?.join("\n") ?? "",
  contextOf: () => "",

  // The changes that each action makes.
  accept: (example) => [[example, labelled(example, suggestedOf(example))]],
  keep: (example) => [[example, labelled(example, givenOf(example))]],
  confirm: (example) => [[example, labelled(example, labelOf(example))]],
  remove: (example) => [[example, removed(example)]],
  clear: (example) => [[example, {}]],
  edit(example, decide) {
    const pick = (position) => decide([[example, labelled(example, labels[position])]]);
    openPicker({ title: "Choose the right class", names: classes, pick });
  },

  // Which button leads to the example's present state.
  actionOf(example) {
    if (labelOf(example) === givenOf(example)) return "keep";
    return labelOf(example) === suggestedOf(example) ? "accept" : "edit";
  },
  outcomeOf: (example) =>
    labelling.actionOf(example) === "keep" ? "Label kept" : `Changed to “${labelling.nameOf(labelOf(example))}”`,

  // The filters and the confusions go by these names. `from` and `to` give positions among them.
  names: classes,
  from: (example) => [examples.given[example]],
  to: (example) => [examples.suggested[example]],
  changesOf: (example) => [`${labelling.nameOf(givenOf(example))} → ${labelling.nameOf(suggestedOf(example))}`],
  shownName: (example, read) => labelling.nameOf(read(example)),

  labelLines(example, showsSuggestion) {
    const line = (kind, name, read) =>
      html("div", { class: kind }, html("dt", {}, name), html("dd", {}, labelling.shownName(example, read)));
    // Below one half, the audit itself thinks that the label is more likely right.
    const lead = examples.percent[example] < 50 ? "If wrong, then" : "Suggested";
    return [line("given", "Labelled", givenOf), showsSuggestion ? line("suggested", lead, suggestedOf) : ""];
  },
};
