// The lists of examples to choose from, and the filters and search that narrow them.

const byMember = (view, values) => new Map(values?.map((value, at) => [page.views[view][at], value]));
const testCopyOf = byMember("test", page.evidence.inTest);
const groupOf = byMember("copies", page.evidence.groups);
const groups = grouped(groupOf.keys(), (example) => [groupOf.get(example)]);

const mostSuspectFirst = lazy(() =>
  everyone.toSorted((a, b) => examples.percent[b] - examples.percent[a] || examples.row[a] - examples.row[b]),
);
const suspects = lazy(() => labelling.cardsFor(page.views.suspects));

// The newest first.
const recorded = (isWanted) =>
  untilChanged(() => {
    const ids = [...entries].filter(([, entry]) => isWanted(entry)).map(([id]) => id);
    return ids.map((id) => exampleWithId().get(id)).filter((example) => example !== undefined).reverse();
  });

// The examples of each view. The template has its tab and the words that explain it.
const VIEWS = {
  ...Object.fromEntries(Object.entries(page.views).map(([name, list]) => [name, () => list])),
  suspects,
  spot: spotList,
  decided: recorded((entry) => entry.kind),
  disputed: recorded((entry) => entry.rival),
  all: mostSuspectFirst,
};

const FILTERS = {
  given: (example) => labelling.from(example),
  suggested: (example) => labelling.to(example),
  ...(labelling.extra && { extra: labelling.extra }),
  tier: (example) => [examples.tier[example], noClass.has(example) && "no class"],
  decision: (example) => [stateOf(example)],
};
const FIELDS = ["search", ...Object.keys(FILTERS)];

let chosenView = "suspects";
const query = () => $("search").value.trim();
// A search looks at every example, whichever view was chosen.
const currentView = () => (query() ? "all" : chosenView);
const isSpotCheck = () => currentView() === "spot";

// The spot check and "Check next" want a person's answer, which a change made in bulk is not.
const asksToConfirm = (example) =>
  stateOf(example) !== "remove" && Boolean(isSpotCheck() ? entryOf(example).unseen : currentView() === "next" && entryOf(example).guess);

// Whether the view still has a question about this example.
function isOpen(example) {
  if (currentView() === "disputed") return Boolean(entryOf(example).rival);
  return asksToConfirm(example) || stateOf(example) === "open";
}

// So that "book flight" finds book_flight, and "cafe" finds Café.
const plain = (text) => text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "").replace(/[_-]/g, " ");
const searchable = lazy(() => everyone.map((example) => plain(`${idOf(example)}\n${labelling.textOf(example)}`)));

// Examples whose id, cells or label hold every word, and first of all the one with that very id.
function search(list) {
  const afterId = /^id[\s:=]+(.+)/i.exec(query())?.[1];
  const exact = [query(), afterId].map((id) => exampleWithId().get(id)).find((example) => example !== undefined);
  if (exact !== undefined && idOf(exact) === afterId) return [exact];
  const terms = plain(query()).split(/\s+/).filter(Boolean);
  const names = new Map();
  const nameOf = (label) => names.get(label) ?? names.set(label, plain(labelling.nameOf(label))).get(label);
  const matches = (example) => {
    const own = [searchable()[example], nameOf(givenOf(example)), nameOf(labelOf(example))];
    const lacking = terms.filter((term) => !own.some((text) => text.includes(term)));
    return lacking.length < terms.length && lacking.every((term) => plain(labelling.contextOf(example)).includes(term));
  };
  return [...(exact === undefined ? [] : [exact]), ...list.filter((example) => example !== exact && matches(example))];
}

function findMatches() {
  const list = VIEWS[currentView()]();
  if (isSpotCheck()) return list;
  const active = Object.entries(FILTERS).map(([name, read]) => [$(name).value, read]).filter(([wanted]) => wanted);
  const passes = (example) => active.every(([wanted, read]) => read(example).some((value) => `${value}` === wanted));
  return (query() ? search(list) : list).filter(passes);
}

for (const filter of ["given", "suggested", "extra"]) {
  $(filter)?.append(...labelling.names.map((name, position) => new Option(name, position)));
}
