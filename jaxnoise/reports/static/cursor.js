// The current card. There is one, which the gallery highlights and the large view shows.
//
// The rule that keeps decisions safe: a key acts on a card only while its view has a question
// about it, or if the reviewer went to that card on purpose and it has not changed since.

const PAGE_SIZE = 20;
const PLACE_KEY = `${page.storageKey}:place`;

// Fixed until the view or a filter changes, so that a card does not vanish as it is decided.
let matching = [];
let position = 0;
// A similar example that was opened from the current card, and takes its place for the while.
let visited = null;
// The card that the reviewer went to, and what it then showed.
let chosen = null;
// The id of the card last current in each view.
let places = {};

const current = () => visited ?? matching[position];
const pageStart = () => position - (position % PAGE_SIZE);
const onPage = () => matching.slice(pageStart(), pageStart() + PAGE_SIZE);
const looks = (example) => JSON.stringify([example, stateOf(example), entryOf(example)]);
const takesKeys = () => current() !== undefined && (isOpen(current()) || chosen === looks(current()));

function moveTo(target) {
  [position, visited, chosen] = [clamp(target, 0, matching.length - 1), null, null];
  places[currentView()] = matching.length ? idOf(current()) : undefined;
}

function choose(target) {
  moveTo(target);
  if (matching.length) chosen = looks(current());
}

function visit(example) {
  [visited, chosen] = [example, looks(example)];
}

// On a card that was just decided, going back means that card. Past the end there is none.
function step(by) {
  const isBack = visited !== null || (by < 0 && !takesKeys());
  if (isBack) choose(position);
  else if (position + by >= 0 && position + by < matching.length) choose(position + by);
}

// Moves on to the next open card, and past the end to those that were skipped.
function settle({ onThisPage = false } = {}) {
  if (takesKeys() || visited !== null) return;
  const ahead = matching.findIndex((example, at) => at > position && isOpen(example));
  if (onThisPage) return ahead >= 0 && ahead < pageStart() + PAGE_SIZE && moveTo(ahead);
  const next = ahead < 0 ? matching.findIndex(isOpen) : ahead;
  if (next >= 0) moveTo(next);
  return next < 0 ? "finished" : ahead < 0 ? "wrapped" : "moved";
}

// Where the reviewer left this view, or the next example that the filters still let through.
function lastPosition() {
  const example = places[currentView()] && !isSpotCheck() ? exampleWithId().get(places[currentView()]) : undefined;
  if (example === undefined) return 0;
  const list = query() ? matching : VIEWS[currentView()]();
  const passed = new Set(list.slice(0, Math.max(0, list.indexOf(example))));
  return matching.filter((one) => passed.has(one)).length;
}

function listAnew() {
  matching = findMatches();
  moveTo(lastPosition());
  settle();
}

function rememberPlace() {
  const fields = Object.fromEntries([...FIELDS, "share"].map((name) => [name, $(name).value]));
  store(PLACE_KEY, { view: chosenView, fields, places, round: page.earlier.length });
}

// A new round has other lists, so it starts afresh.
function recallPlace() {
  const place = stored(PLACE_KEY);
  $("share").value = place?.fields.share ?? "";
  if (place?.round !== page.earlier.length || !VIEWS[place.view]?.().length) return;
  [chosenView, places] = [place.view, place.places];
  for (const name of FIELDS) $(name).value = place.fields[name] ?? "";
}
