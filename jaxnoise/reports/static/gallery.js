// Filters, pages, the class picker and the keyboard.

const PAGE_SIZE = previews.tile ? 24 : 20;
const MAX_CHOICES = 100;
const everyone = range(suspects.row.length);
const FILTERS = {
  given: (suspect) => suspects.given[suspect],
  suggested: (suspect) => suspects.suggested[suspect],
  tier: (suspect) => suspects.tier[suspect],
  decision: stateOf,
};

// Fixed until a filter changes, so that a card does not vanish as it is decided.
let matching = [];
let position = 0;
let shownStart = null;

const pageStart = () => position - (position % PAGE_SIZE);
const onPage = () => matching.slice(pageStart(), pageStart() + PAGE_SIZE);
const acceptable = () =>
  onPage().filter((suspect) => stateOf(suspect) === "open" && hasSuggestion(suspect));

function render() {
  const start = pageStart();
  if (start !== shownStart) $("gallery").replaceChildren(...onPage().map(card));
  shownStart = start;
  for (const [index, node] of [...$("gallery").children].entries()) {
    showDecision(node);
    node.setAttribute("aria-current", start + index === position);
  }
  const end = start + onPage().length;
  const decided = everyone.filter((suspect) => choiceOf(suspect) !== undefined);
  const changed = decided.filter(isChanged).length;
  $("range").textContent = end ? `${count(start + 1)}–${count(end)} of ${count(matching.length)}` : "";
  $("progress").textContent = `${count(decided.length)} decided, ${count(changed)} changed`;
  $("no-match").hidden = end > 0;
  $("previous").disabled = start === 0;
  $("next").disabled = end === matching.length;
  $("accept-page").disabled = !acceptable().length;
  $("undo").disabled = !undoSteps.length;
  $("save").disabled = !changed;
}

function moveTo(target) {
  position = Math.max(0, Math.min(target, matching.length - 1));
  render();
  const node = $("gallery").children[position - pageStart()];
  node?.focus({ preventScroll: true });
  node?.scrollIntoView({ block: "nearest" });
}

function applyFilters() {
  const active = Object.entries(FILTERS)
    .map(([name, read]) => [$(name).value, read])
    .filter(([wanted]) => wanted !== "");
  matching = everyone.filter((suspect) =>
    active.every(([wanted, read]) => `${read(suspect)}` === wanted),
  );
  position = 0;
  shownStart = null;
  render();
}

function setFilters(values) {
  for (const name of Object.keys(FILTERS)) $(name).value = values[name] ?? "";
  applyFilters();
}

function undo() {
  const suspect = undoDecision();
  if (suspect === undefined) return;
  if (!matching.includes(suspect)) setFilters({});
  moveTo(matching.indexOf(suspect));
}

// Gives the current suspect a class. The keyboard then moves on; a pointer stays.
function choose(label, advance) {
  decide([[matching[position], label]]);
  if (advance) moveTo(position + 1);
  else render();
}

function openPicker(advance) {
  const pick = (label) => {
    $("picker").close();
    choose(label, advance);
  };
  $("search").value = "";
  $("search").oninput = () => {
    const typed = $("search").value;
    const name = (label) => classes[label].toLowerCase();
    const closeness = (label) =>
      (classes[label] === typed) + (name(label) === typed.toLowerCase()) +
      name(label).startsWith(typed.toLowerCase());
    const found = range(classes.length)
      .filter((label) => name(label).includes(typed.toLowerCase()))
      .sort((a, b) => closeness(b) - closeness(a));
    const button = (label) => html("button", { onclick: () => pick(label) }, classes[label]);
    const more = found.length - MAX_CHOICES;
    $("choices").replaceChildren(...found.slice(0, MAX_CHOICES).map(button));
    $("more-choices").textContent = more > 0 ? `Type to search ${count(more)} more` : "";
  };
  $("search").oninput();
  $("picker").showModal();
}

function act(state, advance) {
  const suspect = matching[position];
  if (suspect === undefined) return;
  if (state === "other") openPicker(advance);
  else if (state === "rejected") choose(suspects.given[suspect], advance);
  else if (hasSuggestion(suspect)) choose(suspects.suggested[suspect], advance);
}

const KEYS = {
  a: () => act("accepted", true),
  r: () => act("rejected", true),
  c: () => act("other", true),
  u: undo,
  arrowright: () => moveTo(position + 1),
  arrowleft: () => moveTo(position - 1),
};

document.onkeydown = (event) => {
  if ($("picker").open || event.target.matches("select") || event.altKey) return;
  const key = event.key.toLowerCase();
  const shortcut = event.ctrlKey || event.metaKey;
  const action = shortcut ? key === "z" && !event.shiftKey && undo : KEYS[key];
  if (!action) return;
  event.preventDefault();
  action();
};

$("picker").onkeydown = (event) => {
  const { target, key } = event;
  const first = $("choices").firstChild;
  const searching = target === $("search");
  if (key === "Enter" && searching) first?.click();
  else if (key === "ArrowDown") (searching ? first : target.nextElementSibling)?.focus();
  else if (key === "ArrowUp") (target.previousElementSibling ?? $("search")).focus();
  else return;
  event.preventDefault();
};

$("gallery").onclick = ({ target }) => {
  const node = target.closest(".card");
  if (!node) return;
  position = matching.indexOf(+node.dataset.suspect);
  if (!target.matches("button")) render();
  else if (target.value === node.dataset.state) choose(undefined, false);
  else act(target.value, false);
};

// A focused menu would take A, R and C as its own type-ahead.
let pointedAtFilter = false;
$("filters").onpointerdown = () => (pointedAtFilter = true);
$("filters").onkeydown = () => (pointedAtFilter = false);
$("filters").onchange = ({ target }) => {
  applyFilters();
  if (pointedAtFilter) target.blur();
};

$("clear").onclick = () => setFilters({});
$("previous").onclick = () => moveTo(pageStart() - PAGE_SIZE);
$("next").onclick = () => moveTo(pageStart() + PAGE_SIZE);
$("undo").onclick = undo;
$("save").onclick = saveCsv;
$("accept-page").onclick = () => {
  decide(acceptable().map((suspect) => [suspect, suspects.suggested[suspect]]));
  render();
};
window.onstorage = () => {
  loadDecisions();
  render();
};

for (const filter of ["given", "suggested"]) {
  const counts = classes.map(() => 0);
  for (const label of suspects[filter]) counts[label] += 1;
  classes.forEach((name, label) =>
    $(filter).add(new Option(`${name} (${count(counts[label])})`, label)),
  );
}
loadDecisions();
applyFilters();
