// The dialog in which to search for a class, and choose one or several.
//
// It asks a question with a `title` and the `names` to choose from. That has either `pick`, or
// `isOn`, `toggle` and `done`. It may draw a `heading`, and `move` something there by the arrow keys.

const MAX_CHOICES = 100;

let question;

// The positions of the names that hold the typed text, the closest first.
function namesLike(typed) {
  const { names } = question;
  const wanted = plain(typed);
  const closeness = (at) => (names[at] === typed) + (plain(names[at]) === wanted) + plain(names[at]).startsWith(wanted);
  const found = range(names.length).filter((at) => plain(names[at]).includes(wanted));
  return wanted ? found.sort((a, b) => closeness(b) - closeness(a)) : found;
}

function answer(at) {
  if (!question.toggle) {
    $("picker").close();
    return question.pick(at);
  }
  question.toggle(at);
  $("class-search").value = "";
  drawPicker();
}

function finishPicking() {
  $("picker").close();
  question.done();
}

function drawPicker() {
  const found = namesLike($("class-search").value.trim());
  const button = (at) => html("button", { value: at, "aria-pressed": question.isOn?.(at) }, question.names[at]);
  const more = found.length - MAX_CHOICES;
  $("more-choices").textContent = more > 0 ? `Type to search ${count(more)} more` : found.length ? "" : "No match";
  live($("choices"), () => found.slice(0, MAX_CHOICES).map(button));
  refresh($("picker"));
  $("picker-heading").replaceChildren(...(question.heading?.() ?? []));
}

function openPicker(asked) {
  question = asked;
  $("picker-title").textContent = asked.title;
  $("picker-done").hidden = !asked.done;
  $("class-search").value = "";
  $("class-search").placeholder = asked.done ? "Type a label, then Enter" : "Type a name, then Enter";
  drawPicker();
  $("picker").showModal();
  // On a phone, the keyboard would cover the choices.
  (matchMedia("(pointer: coarse)").matches && asked.names.length <= 20 ? $("picker") : $("class-search")).focus();
}

$("class-search").oninput = drawPicker;
$("choices").onclick = ({ target }) => target.matches("button") && answer(+target.value);
$("picker-done").onclick = finishPicking;
$("picker").addEventListener("keydown", (event) => {
  const { target, key, shiftKey } = event;
  const first = $("choices").firstChild;
  const [isSearching, typed] = [target === $("class-search"), $("class-search").value.trim()];
  // Until something is typed, the first name is no match: Enter does not choose it.
  if (key === "Enter" && isSearching) typed ? first?.click() : question.done && finishPicking();
  else if (key === "ArrowDown") (isSearching ? first : target.nextElementSibling)?.focus();
  else if (key === "ArrowUp") (target.previousElementSibling?.closest("#choices *") ?? $("class-search")).focus();
  else if (question.move && !typed && /^Arrow(Left|Right)$/.test(key)) question.move(key === "ArrowLeft" ? -1 : 1, shiftKey);
  else return;
  event.preventDefault();
});
