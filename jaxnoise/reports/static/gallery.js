// The review on the screen: the tabs, the cards, the toolbar and its messages.

const SECONDS_OF_A_MESSAGE = 6;

let drawn = null;
let messageTimer;

const cards = () => [...$("gallery").querySelectorAll(".card")];
const currentCard = () => ($("large").open ? $("large-card").firstChild : cards()[position - pageStart()]);

// A message has a line of its own in the toolbar, so it never lies over a card or moves one.
function say(words) {
  for (const line of document.querySelectorAll(".message")) Object.assign(line, { textContent: words, title: words });
  clearTimeout(messageTimer);
  if (words) messageTimer = setTimeout(() => say(""), 1000 * SECONDS_OF_A_MESSAGE);
}

// What must not be missed waits to be dismissed. It may offer a view to go to.
function tell(title, notes, [view, words] = []) {
  $("told-title").textContent = title;
  $("told-notes").replaceChildren(...notes.filter(Boolean).map((note) => html("p", {}, note)));
  Object.assign($("told-go"), { hidden: !view, textContent: words, onclick: () => goTo(view) });
  $("told").showModal();
}

function groupHeading(example) {
  const copies = groups.get(groupOf.get(example));
  const draw = () => {
    const left = copies.filter((copy) => stateOf(copy) !== "remove");
    const names = [...new Set(left.map((copy) => labelling.nameOf(labelOf(copy))))];
    const verdict = names.length > 1 ? `with different labels: ${names.join(" / ")}` : "with one label";
    return [html("span", { class: names.length > 1 ? "conflict" : undefined }, `${count(copies.length)} copies ${verdict}`)];
  };
  return live(html("h3", {}), draw);
}

function drawPage() {
  const startsGroup = (example, before) => currentView() === "copies" && groupOf.get(example) !== groupOf.get(before);
  const nodes = onPage().flatMap((example, at, shown) =>
    startsGroup(example, shown[at - 1]) ? [groupHeading(example), card(example)] : [card(example)],
  );
  $("gallery").replaceChildren(...nodes);
  for (const node of document.querySelectorAll("[data-views], [data-but]")) {
    const { views, but } = node.dataset;
    node.hidden = (views ?? but).split(" ").includes(currentView()) === !views;
  }
}

function showTabs() {
  for (const tab of $("views").children) {
    const view = tab.value;
    const size = view === "all" ? everyone.length : VIEWS[view]().length;
    const answers = () => spotList().filter((example) => entryOf(example).spot && isAnswered(example)).length;
    tab.setAttribute("aria-pressed", view === currentView());
    tab.hidden = !size && view !== currentView();
    const number = tab.querySelector("span");
    if (number) number.textContent = view === "spot" ? `${count(answers())} of ${count(size)}` : count(size);
  }
}

function render() {
  const start = pageStart();
  const wanted = `${currentView()} ${onPage()}`;
  if (wanted !== drawn) drawPage();
  drawn = wanted;
  drawLarge();
  const ready = takesKeys();
  cards().forEach((node, at) => {
    node.setAttribute("aria-current", start + at === position);
    node.classList.toggle("ready", ready && start + at === position);
  });
  $("large-card").firstChild?.classList.toggle("ready", ready);
  for (const root of [$("gallery"), $("large-card")]) {
    root.querySelectorAll(".card").forEach(showState);
    refresh(root);
  }

  const end = start + onPage().length;
  const { fix, keep, remove, decided } = totals();
  $("range").textContent = end ? `${count(start + 1)}–${count(end)} of ${count(matching.length)}` : "";
  $("progress").textContent = `${count(fix)} changed, ${count(keep)} kept, ${count(remove)} removed`;
  $("no-match").hidden = end > 0;
  $("clear").hidden = FIELDS.every((name) => !$(name).value);
  $("previous").disabled = start === 0;
  $("next").disabled = end === matching.length;
  $("more").hidden = end === matching.length;
  $("save").disabled = !decided && !page.earlier.length;
  $("undo").disabled = $("large-undo").disabled = !steps.length;
  showTabs();
  showGuide();
  rememberPlace();
}

// Draws, and brings the current card into sight with the focus on it.
function showCurrent() {
  render();
  currentCard()?.focus({ preventScroll: true });
  if (!$("large").open) currentCard()?.scrollIntoView({ block: "nearest" });
}

function relist() {
  listAnew();
  render();
}

// Filters belong to the list that they were set on, and never follow into another.
function showView(view, filters = {}) {
  chosenView = view;
  for (const name of FIELDS) $(name).value = filters[name] ?? "";
  if (Object.keys(filters).length || view === "decided") delete places[view];
  say("");
  relist();
}

function goTo(view, filters) {
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  showView(view, filters);
  $("review").scrollIntoView();
  showCurrent();
}

function turnPage(by) {
  moveTo(pageStart() + by * PAGE_SIZE);
  settle({ onThisPage: true });
  showCurrent();
}

$("views").onclick = ({ target }) => {
  if (target.closest("button")) showView(target.closest("button").value);
};

// A menu that keeps the focus would take the deciding keys as its own type-ahead.
let pointedAtFilter = false;
for (const form of [$("filters"), $("share")]) {
  form.addEventListener("pointerdown", () => (pointedAtFilter = true));
  form.addEventListener("keydown", () => (pointedAtFilter = false));
  form.oninput = ({ target }) => {
    if (target === $("search")) for (const name in FILTERS) $(name).value = "";
    delete places[target === $("search") ? "all" : currentView()];
    matching = findMatches();
    // A search shows its best match, decided or not.
    if (query()) moveTo(0);
    else listAnew();
    render();
    if (pointedAtFilter && target.matches("select")) target.blur();
  };
}
$("filters").onsubmit = (event) => {
  event.preventDefault();
  choose(position);
  showCurrent();
};

$("clear").onclick = () => showView(chosenView);
$("previous").onclick = () => turnPage(-1);
$("next").onclick = $("more").onclick = () => turnPage(1);
