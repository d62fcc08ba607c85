// What the person has decided, kept in the browser. A suspect is a position in page.suspects.

const { suspects, classes } = page;

// From data row to the class chosen. Ranks and suggestions are not stored, so decisions
// still hold when the same data is audited again.
let chosen = new Map();
const undoSteps = [];

function withStorage(use) {
  try {
    use(localStorage);
    $("unsaved").hidden = true;
  } catch {
    $("unsaved").hidden = false;
  }
}

const loadDecisions = () =>
  withStorage((storage) => (chosen = new Map(JSON.parse(storage.getItem(page.storageKey)))));

const choiceOf = (suspect) => chosen.get(suspects.row[suspect]);

function stateOf(suspect) {
  const label = choiceOf(suspect);
  if (label === undefined) return "open";
  if (label === suspects.given[suspect]) return "rejected";
  return label === suspects.suggested[suspect] ? "accepted" : "other";
}

const isChanged = (suspect) => ["accepted", "other"].includes(stateOf(suspect));

// Each change is [suspect, class], where no class means undecided.
function store(changes) {
  for (const [suspect, label] of changes) {
    if (label === undefined) chosen.delete(suspects.row[suspect]);
    else chosen.set(suspects.row[suspect], label);
  }
  withStorage((storage) => storage.setItem(page.storageKey, JSON.stringify([...chosen])));
}

function decide(changes) {
  const real = changes.filter(([suspect, label]) => label !== choiceOf(suspect));
  if (!real.length) return;
  undoSteps.push(real.map(([suspect]) => [suspect, choiceOf(suspect)]));
  store(real);
}

// Returns the first suspect of the step taken back.
function undoDecision() {
  const step = undoSteps.pop();
  if (step) store(step);
  return step?.[0][0];
}

// The cells come quoted and guarded against formulas from Python.
function saveCsv() {
  const labels = new Map(page.earlier);
  for (const suspect of range(suspects.row.length).filter(isChanged)) {
    labels.set(suspects.csvId[suspect], choiceOf(suspect));
  }
  const lines = [...labels].map(([id, label]) => `${id},${page.csvClasses[label]}\n`);
  const text = `id,label\n${lines.join("")}`;
  // Excel needs the byte-order mark to see UTF-8, but it trips plain readers.
  const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : "";
  const href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
  html("a", { href, download: page.fileName }).click();
}
