// Several labels an example. A set is a list of positions in `classes`, and as a label it is JSON.

// With no more labels than this, the spot check shows them all, since a missing one is easy to miss.
const ALL_TAGS_SHOWN = 12;

const rankOf = new Map(page.order.map((position, rank) => [position, rank]));
const valueTexts = page.values.map(String);
const spell = (set) =>
  `[${set.toSorted((a, b) => rankOf.get(a) - rankOf.get(b)).map((at) => page.spelled[at]).join(", ")}]`;

const parsedSets = new Map();
function setOf(label) {
  if (!parsedSets.has(label)) {
    const names = JSON.parse(label).map((name) => positionAmong(valueTexts, `${name}`));
    parsedSets.set(label, [...new Set(names)]);
  }
  return parsedSets.get(label);
}

const without = (set, others) => set.filter((tag) => !others.includes(tag));
const toggled = (set, tag) => (set.includes(tag) ? without(set, [tag]) : [...set, tag]);
const missingOf = (example) => without(setOf(suggestedOf(example)), setOf(givenOf(example)));
const extraOf = (example) => without(setOf(givenOf(example)), setOf(suggestedOf(example)));
const named = (set) => set.map((tag) => classes[tag]).join(", ");
const withSet = (example, set) => [[example, labelled(example, spell(set))]];

// The tags that a card offers. Toggling one never moves another.
function tagsOn(example, showsSuggestion) {
  const few = classes.length <= ALL_TAGS_SHOWN ? range(classes.length) : [];
  const missing = showsSuggestion ? missingOf(example) : [];
  return [...new Set([...setOf(givenOf(example)), ...missing, ...(isSpotCheck() ? few : []), ...setOf(labelOf(example))])];
}

Object.assign(labelling, {
  nameOf: (label) => named(setOf(label)) || "no labels",
  known(cell) {
    try {
      return setOf(cell).includes(undefined) ? undefined : spell(setOf(cell));
    } catch {
      return undefined; // It is no JSON list.
    }
  },

  edit(example, decide) {
    let draft = setOf(labelOf(example));
    openPicker({
      title: "Choose every label that applies",
      names: classes,
      isOn: (tag) => draft.includes(tag),
      toggle: (tag) => (draft = toggled(draft, tag)),
      heading: () => [html("p", {}, "Labels: ", html("b", {}, named(draft) || "none")), caption("Enter with nothing typed ends.")],
      done: () => decide(withSet(example, draft)),
    });
  },
  toggle: (example, tag) => withSet(example, toggled(setOf(labelOf(example)), tag)),

  outcomeOf(example) {
    const [given, now] = [setOf(givenOf(example)), setOf(labelOf(example))];
    const [added, dropped] = [named(without(now, given)), named(without(given, now))];
    if (!added) return dropped ? `Dropped ${dropped}` : "Labels kept";
    return `Added ${added}${dropped ? `; dropped ${dropped}` : ""}`;
  },

  from: (example) => setOf(givenOf(example)),
  to: missingOf,
  extra: extraOf,
  changesOf: (example) => [
    ...missingOf(example).map((tag) => `add ${classes[tag]}`),
    ...extraOf(example).map((tag) => `drop ${classes[tag]}`),
  ],

  labelLines(example, showsSuggestion) {
    const [given, now] = [setOf(givenOf(example)), setOf(labelOf(example))];
    const button = (tag, place) => {
      const isOn = now.includes(tag);
      const title = `${isOn ? "Drop" : "Add"} this label${place < 9 ? ` (${place + 1})` : ""}`;
      const change = isOn === given.includes(tag) ? "" : isOn ? "added" : "dropped";
      const attributes = { class: `tag ${change}`, value: "toggle", "data-tag": tag, "aria-pressed": isOn, title };
      return html("button", attributes, place < 9 ? html("kbd", {}, place + 1) : "", classes[tag]);
    };
    const line = (name, set) =>
      set.length ? html("div", { class: "suggested" }, html("dt", {}, name), html("dd", {}, named(set))) : "";
    const doubt = examples.percent[example] < 50 ? "Perhaps " : "";
    const none = given.length ? "" : html("span", { class: "muted" }, "Had no labels");
    return [
      part("tags", none, ...tagsOn(example, showsSuggestion).map(button)),
      showsSuggestion ? line(doubt ? "Perhaps missing" : "Missing", missingOf(example)) : "",
      showsSuggestion ? line(doubt ? "Perhaps extra" : "Extra", extraOf(example)) : "",
    ];
  },
});
