// The one record of what the reviewer has decided. Every view, tab and round of a review shows it.
//
// It holds an entry by id, with any of these:
//   kind    "fix", "keep" or "remove". Without it the example is undecided.
//   label   The label that it is to have.
//   unseen  The fix came in bulk or from a file, so nobody here is known to have looked at it.
//   guess   It is a suggestion that was used in bulk, which nobody anywhere has looked at.
//   spot    The spot check has come to this example.
//   rival   { kind, label, guess }: what a file decided instead.
//   print   The fingerprint, where pages do not all hold the same examples.
//
// A change is [example, entry], and a step is a list of changes that one Undo takes back.

const STEPS_KEPT = 200;

let entries = new Map();
let steps = [];
// The lines that were saved from this record or merged into it. A later round brings them back,
// and must not undo what was decided since.
let accounted = new Set();
let savedAs = null;
let version = 0;

const entryOf = (example) => (entries.size ? entries.get(idOf(example)) : undefined) ?? {};
const stateOf = (example) => labelling.stateOf(example);
const labelOf = (example) => labelling.labelOf(example);

const labelled = (example, label) => ({ kind: label === givenOf(example) ? "keep" : "fix", label });
const removed = (example) => ({ kind: "remove", label: givenOf(example) });
const agree = (a, b) => (a.kind === "remove" ? b.kind === "remove" : b.kind !== "remove" && a.label === b.label);

// The value of `make()`, computed again only after the record has changed.
function untilChanged(make) {
  let [value, madeAt] = [undefined, -1];
  return () => {
    if (madeAt !== version) [value, madeAt] = [make(), version];
    return value;
  };
}

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function store(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

function readRecord() {
  const found = stored(page.storageKey) ?? {};
  [entries, accounted] = [new Map(found.entries), new Set(found.accounted)];
  [steps, savedAs] = [found.steps ?? [], found.savedAs ?? null];
  // Another audit of the same data may have been given other labels, as by --noise.
  for (const [id, entry] of entries) {
    const example = exampleWithId().get(id);
    if (example !== undefined && ["fix", "keep"].includes(entry.kind)) entry.kind = labelled(example, entry.label).kind;
  }
  version += 1;
}

// Where room is short, the decisions matter more than the steps that led to them.
function writeRecord() {
  const record = { entries: [...entries], accounted: [...accounted], savedAs };
  const isStored = [steps, steps.slice(-1), []].some((kept) => store(page.storageKey, { ...record, steps: kept }));
  $("unsaved").hidden = isStored;
}

// Sets an entry, and gives the one that it replaced, or undefined if nothing changed.
function put(id, entry) {
  const before = entries.get(id) ?? null;
  const fields = Object.entries(entry ?? {}).filter(([, value]) => value);
  const after = fields.some(([name]) => name !== "print") ? Object.fromEntries(fields.sort()) : null;
  if (JSON.stringify(before) === JSON.stringify(after)) return undefined;
  if (after) entries.set(id, after);
  else entries.delete(id);
  version += 1;
  return before;
}

// Runs `edit(set)` as one step. Each `set(example, entry)` takes effect at once, so that the next
// can build on it. `about` has the `words` for the step, and the `id` that undoing it leads to.
function inOneStep(about, edit) {
  const before = new Map();
  const setById = (id, entry) => {
    const old = put(id, entry);
    if (old !== undefined && !before.has(id)) before.set(id, old);
  };
  const set = (example, entry) =>
    setById(idOf(example), { ...entry, print: !page.hasEveryExample && fingerprintOf(example) });
  edit(set, setById);
  if (before.size) steps = [...steps, { ...about, before: [...before] }].slice(-STEPS_KEPT);
  writeRecord();
  return before.size;
}

// A new decision replaces the old one and any rival, but the example stays in the spot check.
function decideAll(set, changes, marks = {}) {
  for (const [example, decision] of changes) {
    const guess = decision.kind && (marks.guess || decision.guess);
    const unseen = guess || (marks.unseen && decision.kind === "fix");
    set(example, { ...decision, unseen, guess, spot: entryOf(example).spot });
  }
}

function undoStep() {
  const step = steps.pop();
  for (const [id, entry] of step?.before ?? []) put(id, entry);
  writeRecord();
  return step;
}

const totals = untilChanged(() => {
  const found = { fix: 0, keep: 0, remove: 0, disputed: 0 };
  for (const { kind, rival } of entries.values()) {
    if (kind) found[kind] += 1;
    if (rival) found.disputed += 1;
  }
  return { ...found, decided: found.fix + found.keep + found.remove };
});
