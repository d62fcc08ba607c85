// What clicks and keys do to the current card.

// Records a decision by hand, and moves on. After a click in the gallery the page stays still,
// so that no other card comes under the pointer.
function record(example, changes, { byKey, stays }) {
  const wasHere = isSpotCheck() && visited === null;
  inOneStep({ words: `the decision on id ${shorten(idOf(example), 40)}`, id: idOf(example) }, (set) => {
    decideAll(set, changes);
    if (wasHere && isAnswered(example)) reach(set, example);
    completeHalves(set);
  });
  say("");
  // Decisions from another tab may have moved the current card while a dialog was open.
  if (example !== current()) return render();
  chosen = null;
  if (stays) return render();
  if (!byKey && !$("large").open) {
    settle({ onThisPage: true });
    return render();
  }
  moveOn();
}

function moveOn() {
  if (visited !== null) say("Press ← to go back to the list.");
  const outcome = settle();
  if (outcome === "wrapped") say("That was the end of the list. This card was skipped.");
  if (outcome === "finished") say("Nothing in this list is left to decide.");
  showCurrent();
}

// Settles a disagreement. Those within one sentence are settled together.
function settled(example, takesTheirs) {
  const disputed = labelling.fellowsOf(example).filter((one) => entryOf(one).rival);
  const restored = takesTheirs && disputed.length && stateOf(example) === "remove" ? labelling.clear(example) : [];
  const mine = ({ kind, label }) => ({ kind, label });
  return [...restored, ...disputed.map((one) => [one, takesTheirs ? entryOf(one).rival : mine(entryOf(one))])];
}

const checked = ([example, decision]) => [example, { ...decision, guess: false }];

function act(action, { byKey = false, tag, word } = {}) {
  const example = current();
  const decide = (changes, stays) => record(example, changes, { byKey, stays });
  if (action === "large") openLarge();
  else if (action === "edit") labelling.edit(example, decide, word);
  else if (action === "toggle") decide(labelling.toggle(example, tag), true);
  else if (action === "clear") decide(labelling.clear(example), true);
  else if (action === "mine" || action === "theirs") decide(settled(example, action === "theirs").map(checked));
  else decide(labelling[action](example));
}

// Whether enough of a card shows, below the toolbar, to know what is being decided.
function isInSight(node) {
  const { top, bottom, height } = node.getBoundingClientRect();
  const roof = Math.max(0, $("toolbar").getBoundingClientRect().bottom);
  return Math.min(bottom, innerHeight) - Math.max(top, roof) >= Math.min(height, innerHeight - roof) / 2;
}

// A key does what the card's button for it does. It never decides a card that is out of sight or
// was just decided: it goes to one that it could decide.
function press(selector, { continues = false } = {}) {
  const node = currentCard();
  if (!node) return;
  if (!$("large").open && !isInSight(node)) {
    const inSight = cards().findIndex((one) => isInSight(one) && isOpen(+one.dataset.example));
    if (inSight >= 0) moveTo(pageStart() + inSight);
    return moveOn();
  }
  if (!takesKeys() && !(continues && lastToggled === current())) return moveOn();
  const button = typeof selector === "number" ? node.querySelectorAll(".tag")[selector] : node.querySelector(selector);
  if (!button) return selector === DECIDING_KEYS.a && say("This card has no suggestion to use.");
  lastToggled = button.value === "toggle" ? current() : null;
  act(button.value, { byKey: true, tag: +button.dataset.tag });
}

// Adding a second tag to the card that just got one is meant.
let lastToggled = null;

function undo() {
  const step = undoStep();
  if (!step) return;
  const at = matching.indexOf(exampleWithId().get(step.id));
  if (at >= 0) choose(at);
  else if (["decided", "disputed"].includes(currentView()) && !$("large").open) listAnew();
  else settle();
  say(`Undid ${step.words}.`);
  showCurrent();
}

function stepBy(by) {
  step(by);
  showCurrent();
}

const DECIDING_KEYS = {
  a: "[value=accept], [value=confirm]",
  k: "[value=keep]",
  c: "[value=edit]",
  x: "[value=remove]",
  m: "[value=mine]",
  t: "[value=theirs]",
  backspace: "[value=clear]",
};
const OTHER_KEYS = {
  u: undo,
  s: save,
  z: () => $("large").open && nextZoom(),
  arrowright: () => stepBy(1),
  arrowleft: () => stepBy(-1),
  "/": () => $("search").focus(),
};

// The Tab key takes the current card with it. Other moves of the focus, such as a dialog's
// return to where it was opened from, do not.
let isTabbing = false;
addEventListener("keyup", () => (isTabbing = false));
addEventListener("pointerdown", () => (isTabbing = false));

function chooseCard(node) {
  if ($("gallery").contains(node)) choose(pageStart() + cards().indexOf(node));
}

$("gallery").addEventListener("focusin", ({ target }) => {
  if (!isTabbing) return;
  chooseCard(target.closest(".card"));
  render();
});

document.addEventListener("keydown", (event) => {
  const { target, altKey, ctrlKey, metaKey, shiftKey, repeat } = event;
  let key = event.key.toLowerCase();
  isTabbing = key === "tab";
  if (event.defaultPrevented || altKey || document.querySelector("dialog[open]:not(#large)")) return;
  const isTyping = target.closest("input, select");
  if (ctrlKey || metaKey) key = key === "s" ? "s" : key === "z" && !shiftKey && !isTyping ? "u" : "";
  else if (isTyping) return;

  let run = OTHER_KEYS[key];
  if (key in DECIDING_KEYS) run = () => press(DECIDING_KEYS[key], { continues: key === "c" });
  else if (/^[1-9]$/.test(key) && labelling.toggle) run = () => press(key - 1, { continues: true });
  else if (key === "escape" && $("large").open) run = closeLarge;
  else if (key === "enter" && !$("large").open && matching.length && target.matches(".card, body")) run = openLarge;
  if (!run) return;
  event.preventDefault();
  if (!repeat || key.startsWith("arrow")) run();
});

// The second click of a double click would land on whatever the first one opened or uncovered.
function dropSecondClick(event) {
  if (event.detail < 2 || event.target.closest("#previous, #next, #undo, #large-bar, #picker-heading")) return;
  if (!event.target.closest("button, dialog, .word")) return;
  event.stopPropagation();
  event.preventDefault();
}
document.addEventListener("click", dropSecondClick, { capture: true });

document.addEventListener("click", ({ target }) => {
  const node = target.closest(".card");
  if (!node) return;
  const button = target.closest("button");
  const { near, tag } = button?.dataset ?? {};
  const { word } = target.dataset;
  chooseCard(node);
  // Otherwise Enter or Space would press the button again, when another card has become current.
  if (button && !isTabbing) node.focus({ preventScroll: true });
  lastToggled = tag ? current() : null;
  if (near) {
    visit(+near);
    openLarge();
  } else if (button) act(button.value, { tag: +tag });
  else if (word) act("edit", { word: +word });
  else render();
});

$("undo").onclick = $("large-undo").onclick = undo;
$("large-previous").onclick = () => stepBy(-1);
$("large-next").onclick = () => stepBy(1);

// Another tab has changed the record.
addEventListener("storage", ({ key }) => {
  if (key !== page.storageKey && key !== null) return;
  readRecord();
  render();
});

readRecord();
takeInEarlierRounds();
recallPlace();
relist();
if (position > 0 && steps.length) showCurrent();
