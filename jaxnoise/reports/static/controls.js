// What clicks and keys do to a card, in the gallery or enlarged.

const enlargedCard = () => ($("enlarged").open ? $("enlarged").querySelector(".card") : null);

function enlarge(example) {
  const node = card(example, true);
  $("enlarged-card").replaceChildren(node);
  showDecision(node);
  if (!$("enlarged").open) $("enlarged").showModal();
  node.focus();
}

function step(by) {
  moveTo(position + by);
  if (enlargedCard()) enlarge(matching[position]);
}

// After a key the highlight moves on. After a click it stays under the pointer.
function act(action, example, advance) {
  const before = decisionOf(example);
  const record = (decision) => {
    const spot = isSpotCheck() || before?.spot;
    decide([[idOf(example), decision && { ...decision, spot }]], example);
    say("");
    if (advance && example === matching[position]) step(1);
    else render();
  };
  if (action === "accept" && canAccept(example)) record(suggestion(example));
  if (action === "keep") record(labelled(example, givenOf(example)));
  if (action === "other") openPicker((label) => record(labelled(example, label)));
  if (action === "remove") record(removed(example));
  if (action === "clear" && before?.kind) record(null);
  if (action === "enlarge") enlarge(example);
}

// Whether enough of a card shows, below the toolbar, to know what is being decided.
function isInSight(node) {
  const { top, bottom, height } = node.getBoundingClientRect();
  const roof = Math.max(0, $("toolbar").getBoundingClientRect().bottom);
  return Math.min(bottom, innerHeight) - Math.max(top, roof) >= Math.min(height, innerHeight - roof) / 2;
}

// A key never decides a card that is out of sight. It highlights one in sight instead.
function actByKey(action) {
  const node = enlargedCard() ?? cards()[position - pageStart()];
  if (!node) return;
  if (enlargedCard() || isInSight(node)) return act(action, +node.dataset.example, action !== "clear");
  const inSight = cards().findIndex(isInSight);
  moveTo(inSight < 0 ? position : pageStart() + inSight);
}

const DECIDING_KEYS = { a: "accept", k: "keep", c: "other", x: "remove", backspace: "clear" };
const OTHER_KEYS = {
  u: () => {
    undo();
    if (enlargedCard()) step(0);
  },
  arrowright: () => step(1),
  arrowleft: () => step(-1),
  "/": () => $("search").focus(),
};

document.addEventListener("keydown", (event) => {
  const { target, altKey, ctrlKey, metaKey, shiftKey } = event;
  if (event.defaultPrevented || altKey || target.closest("input, select, #picker, #bulk")) return;
  let key = event.key.toLowerCase();
  if (ctrlKey || metaKey) key = key === "z" && !shiftKey ? "u" : "";
  const action = key === "enter" && target.matches(".card") ? "enlarge" : DECIDING_KEYS[key];
  if (!action && !OTHER_KEYS[key]) return;
  event.preventDefault();
  if (!action) OTHER_KEYS[key]();
  else if (!event.repeat) actByKey(action);
});

// The second click of a double click would land on whatever the first one opened or uncovered.
function dropSecondClick(event) {
  if (event.detail < 2 || event.target.closest("#previous, #next, #undo")) return;
  if (!event.target.closest("button, dialog")) return;
  event.stopPropagation();
  event.preventDefault();
}
document.addEventListener("click", dropSecondClick, { capture: true });

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".card button");
  if (!button) return;
  const node = button.closest(".card");
  // Safari gives a clicked button no focus, and Clear loses it as it vanishes.
  if (button !== document.activeElement || button.value === "clear") node.focus({ preventScroll: true });
  if (button.dataset.near) enlarge(+button.dataset.near);
  else act(button.value, +node.dataset.example, false);
});

// The highlight follows the focus, so the keys decide the card that the person is on.
$("gallery").addEventListener("focusin", ({ target }) => {
  const at = pageStart() + cards().indexOf(target.closest(".card"));
  if (at !== position) highlight(at);
});

$("enlarged").onclick = ({ target }) => {
  if (target === $("enlarged")) target.close();
};
$("enlarged").onclose = () => {
  if (!$("enlarged").open) moveTo(position);
};

loadDecisions();
restorePlace();
