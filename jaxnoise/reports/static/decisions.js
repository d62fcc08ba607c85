// What the person has decided, kept in the browser. An example is a position in page.examples.
//
// A decision is { kind, label, spot, rival }. Its kind is "fix", "keep" or "remove", or "" for a
// label that the audit was given in place of the data's own. `spot` says that it was made in the
// spot check, and `rival` is what another reviewer decided instead. Decisions go by id and by
// the label's own text, so they hold whatever a later audit of the same data lists.

const { examples, classes, labels } = page;
const STORAGE_KEY = `${page.storageKey}:decisions`;

const everyone = range(examples.row.length);
const idOf = (example) => examples.id?.[example] ?? `${examples.row[example]}`;
const givenOf = (example) => labels[examples.given[example]];
const classOf = new Map(labels.map((label, position) => [label, position]));
const nameOf = (label) => classes[classOf.get(label)] ?? label;

// What the audit knew, from an earlier round.
const earlier = new Map(page.earlier.map(([id, label, kind, spot]) => [id, { kind, label, spot }]));
// What was decided since. Null marks a decision that was cleared.
let recent = new Map();
const undoSteps = [];

const decisionFor = (id) => (recent.has(id) ? recent.get(id) : earlier.get(id));
const decisionOf = (example) => decisionFor(idOf(example));
const stateOf = (example) => decisionOf(example)?.kind || "open";
const labelOf = (example) => decisionOf(example)?.label ?? givenOf(example);

// Every decision by id, with the labels that a cleared one falls back to.
function allDecisions() {
  const all = new Map(earlier);
  for (const [id, decision] of recent) {
    if (decision) all.set(id, decision);
    else if (earlier.has(id)) all.set(id, { kind: "", label: earlier.get(id).label });
  }
  return all;
}

// Keeping a label that an earlier round corrected leaves it a correction.
function labelled(example, label) {
  const isFixed = label !== givenOf(example) || earlier.get(idOf(example))?.kind === "fix";
  return { kind: isFixed ? "fix" : "keep", label };
}

const removed = (example) => ({ kind: "remove", label: givenOf(example) });

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    $("unsaved").hidden = false;
  }
}

const stored = (key) => withStorage((storage) => JSON.parse(storage.getItem(key)));
const store = (key, value) => withStorage((storage) => storage.setItem(key, JSON.stringify(value)));

// Release 1.0 stored [row, class] pairs.
function decisionsOfRelease1() {
  const chosen = new Map(stored(page.storageKey));
  return everyone
    .filter((example) => chosen.has(examples.row[example]))
    .map((example) => [idOf(example), labelled(example, labels[chosen.get(examples.row[example])])]);
}

function loadDecisions() {
  recent = new Map([...decisionsOfRelease1(), ...(stored(STORAGE_KEY) ?? [])]);
}

// Each change is [id, decision]. Undefined takes the id back to what the audit knew.
function apply(changes) {
  for (const [id, decision] of changes) {
    if (decision === undefined) recent.delete(id);
    else recent.set(id, decision);
  }
  store(STORAGE_KEY, [...recent]);
}

// Makes the changes as one step to undo. `example` is where undoing it leads back to.
function decide(changes, example) {
  const isNew = ([id, decision]) => JSON.stringify(decision) !== JSON.stringify(decisionFor(id));
  const real = changes.filter(isNew);
  if (!real.length) return;
  undoSteps.push({ example, before: real.map(([id]) => [id, recent.get(id)]) });
  apply(real);
}

function undoDecision() {
  const step = undoSteps.pop();
  if (step) apply(step.before);
  return step;
}

// Only answers given in the spot check count, and only up to the first gap. Counting what was
// decided elsewhere would favour suspects, and counting past a gap would favour easy examples.
function spotChecked() {
  const gap = page.views.spot.findIndex((example) => !decisionOf(example)?.spot);
  return gap < 0 ? page.views.spot.length : gap;
}
