// The cards on the screen: their pages, the highlighted one, and the place to come back to.

const PAGE_SIZE = 20;
const PLACE_KEY = `${page.storageKey}:place`;
const FIELDS = ["search", ...Object.keys(FILTERS)];

// Fixed until a filter changes, so that a card does not vanish as it is decided.
let matching = [];
let position = 0;
let shownStart = null;
// The example last highlighted in each view.
let places = {};

const pageStart = () => position - (position % PAGE_SIZE);
const onPage = () => matching.slice(pageStart(), pageStart() + PAGE_SIZE);
const cards = () => [...$("gallery").querySelectorAll(".card")];
const say = (words) => ($("message").textContent = words);

function groupHeading(example) {
  const copies = groups.get(groupOf.get(example));
  const names = new Set(copies.map((copy) => classes[examples.given[copy]]));
  const verdict = names.size > 1 ? `with different labels: ${[...names].join(", ")}` : "with one label";
  return html("h3", { class: names.size > 1 ? "conflict" : undefined }, `${count(copies.length)} copies ${verdict}`);
}

function drawPage() {
  const startsGroup = (example, before) =>
    currentView() === "copies" && groupOf.get(example) !== groupOf.get(before);
  const nodes = onPage().flatMap((example, at, shown) =>
    startsGroup(example, shown[at - 1]) ? [groupHeading(example), card(example)] : [card(example)],
  );
  $("gallery").replaceChildren(...nodes);
  shownStart = pageStart();
}

function showProgress() {
  const totals = { fix: 0, keep: 0, remove: 0, "": 0 };
  let disputed = 0;
  for (const { kind, rival } of allDecisions().values()) {
    totals[kind] += 1;
    if (rival) disputed += 1;
  }
  const [fixed, kept, gone] = [totals.fix, totals.keep, totals.remove].map(count);
  $("progress").textContent = `${fixed} changed, ${kept} kept, ${gone} removed`;
  $("spot-count").textContent = count(spotChecked());
  $("disputed-count").textContent = count(disputed);
  $("disputed-count").parentNode.hidden = !disputed && currentView() !== "disputed";
  $("save").disabled = !(totals.fix + totals.keep + totals.remove);
  $("undo").disabled = !undoSteps.length;
}

function render() {
  const start = pageStart();
  if (start !== shownStart) drawPage();
  cards().forEach((node, at) => node.setAttribute("aria-current", start + at === position));
  document.querySelectorAll(".card").forEach(showDecision);
  const end = start + onPage().length;
  $("range").textContent = end ? `${count(start + 1)}–${count(end)} of ${count(matching.length)}` : "";
  $("no-match").hidden = end > 0;
  $("previous").disabled = start === 0;
  $("next").disabled = end === matching.length;
  showProgress();
}

function rememberPlace() {
  places[currentView()] = matching.length ? idOf(matching[position]) : undefined;
  const fields = Object.fromEntries(FIELDS.map((name) => [name, $(name).value]));
  store(PLACE_KEY, { view: chosenView, fields, places });
}

function highlight(target) {
  position = Math.max(0, Math.min(target, matching.length - 1));
  render();
  rememberPlace();
  return cards()[position - pageStart()];
}

function moveTo(target) {
  const node = highlight(target);
  node?.focus({ preventScroll: true });
  node?.scrollIntoView({ block: "nearest" });
}

// Where the person left this view, or the next example that the filters still let through.
function lastPosition() {
  const view = currentView();
  if (places[view] === undefined) return view === "spot" ? spotChecked() : 0;
  const list = query() ? matching : VIEWS[view]();
  const from = Math.max(0, list.findIndex((example) => idOf(example) === places[view]));
  const passed = new Set(list.slice(0, from));
  return matching.filter((example) => passed.has(example)).length;
}

function showView() {
  const view = currentView();
  for (const tab of $("views").children) tab.setAttribute("aria-pressed", tab.value === view);
  for (const node of document.querySelectorAll("[data-views]")) {
    node.hidden = !node.dataset.views.split(" ").includes(view);
  }
  say("");
  matching = findMatches();
  shownStart = null;
  position = Math.max(0, Math.min(lastPosition(), matching.length - 1));
  render();
}

// Shows the chosen view, and forgets the place in the one whose list has changed.
function applyFilters(changed) {
  delete places[changed];
  showView();
  rememberPlace();
}

function setFilters(values, view = chosenView) {
  chosenView = view;
  for (const name of FIELDS) $(name).value = values[name] ?? "";
  applyFilters(view);
}

function restorePlace() {
  const place = stored(PLACE_KEY);
  if (place && place.view in VIEWS) {
    [chosenView, places] = [place.view, place.places];
    for (const name of FIELDS) $(name).value = place.fields[name];
  }
  showView();
  if (position === 0) return;
  history.scrollRestoration = "manual";
  moveTo(position);
}

// The filters stay as they are, even if they hide what was undone.
function undo() {
  const step = undoDecision();
  if (!step) return;
  const [[id]] = step.before;
  say(`Undid ${step.before.length > 1 ? `${count(step.before.length)} decisions` : `the decision on id ${id}`}.`);
  if (matching.includes(step.example)) moveTo(matching.indexOf(step.example));
  else render();
}

$("views").onclick = ({ target }) => {
  const tab = target.closest("button");
  if (!tab) return;
  chosenView = tab.value;
  $("search").value = "";
  applyFilters();
};

// A menu that keeps the focus would take the deciding keys as its own type-ahead.
let pointedAtFilter = false;
$("filters").addEventListener("pointerdown", () => (pointedAtFilter = true));
$("filters").addEventListener("keydown", () => (pointedAtFilter = false));
$("filters").oninput = ({ target }) => {
  applyFilters(target === $("search") ? "all" : currentView());
  if (pointedAtFilter && target.matches("select")) target.blur();
};
$("filters").onsubmit = (event) => {
  event.preventDefault();
  moveTo(position);
};

$("clear").onclick = () => setFilters({});
$("previous").onclick = () => moveTo(pageStart() - PAGE_SIZE);
$("next").onclick = () => moveTo(pageStart() + PAGE_SIZE);
$("undo").onclick = undo;
$("save").onclick = () => say(saveDecisions());
$("load").onclick = () => $("files").click();
$("files").onchange = async ({ target }) => {
  const outcomes = [];
  for (const file of target.files) outcomes.push(loadDecisionsFrom(file.name, await file.text()));
  target.value = "";
  showView();
  say(outcomes.join(" "));
};
window.onstorage = ({ key }) => {
  if (key === PLACE_KEY) return;
  loadDecisions();
  render();
};
