// The lists of examples to choose from, and the filters and search that narrow them.

const [REVIEW, LIKELY] = [1, 2];
const hasSuggestion = (example) => examples.suggested[example] !== examples.given[example];
const suggestion = (example) => labelled(example, labels[examples.suggested[example]]);

const byMember = (view, values) =>
  new Map(values?.map((value, at) => [page.views[view][at], value]));
const testCopyOf = byMember("test", page.evidence.inTest);
const groupOf = byMember("copies", page.evidence.groups);
const groups = new Map();
for (const [example, group] of groupOf) {
  if (!groups.has(group)) groups.set(group, []);
  groups.get(group).push(example);
}

const mostSuspectFirst = lazy(() =>
  [...everyone].sort(
    (a, b) => examples.percent[b] - examples.percent[a] || examples.row[a] - examples.row[b],
  ),
);

// The examples of each view. The template has its tab and the words that explain it.
const VIEWS = {
  ...Object.fromEntries(Object.entries(page.views).map(([name, list]) => [name, () => list])),
  disputed: () => mostSuspectFirst().filter((example) => decisionOf(example)?.rival),
  all: mostSuspectFirst,
};

const FILTERS = {
  given: (example) => examples.given[example],
  suggested: (example) => examples.suggested[example],
  tier: (example) => examples.tier[example],
  decision: stateOf,
};

let chosenView = "suspects";
const query = () => $("search").value.trim().toLowerCase();
// A search looks at every example, whichever view was chosen.
const currentView = () => (query() ? "all" : chosenView);
// The spot check is answered in order, and without the audit's opinion.
const isSpotCheck = () => currentView() === "spot";

const searchable = lazy(() =>
  everyone.map((example) => [idOf(example), ...(train.values(example) ?? [])].join("\n").toLowerCase()),
);

// Examples whose id or cells hold every word, and first of all the one with that very id.
function search(list) {
  const [wanted, texts] = [query(), searchable()];
  const words = wanted.split(/\s+/);
  const isExact = (example) => idOf(example).toLowerCase() === wanted;
  const found = list.filter((example) => words.every((word) => texts[example].includes(word)));
  return [...found.filter(isExact), ...found.filter((example) => !isExact(example))];
}

function findMatches() {
  const list = VIEWS[currentView()]();
  if (isSpotCheck()) return list;
  const active = Object.entries(FILTERS)
    .map(([name, read]) => [$(name).value, read])
    .filter(([wanted]) => wanted !== "");
  const passes = (example) => active.every(([wanted, read]) => `${read(example)}` === wanted);
  return (query() ? search(list) : list).filter(passes);
}

for (const filter of ["given", "suggested"]) {
  $(filter).append(...classes.map((name, label) => new Option(name, label)));
}
