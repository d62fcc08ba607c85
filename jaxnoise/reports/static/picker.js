// The dialog in which to search for a class.

const MAX_CHOICES = 100;

// The classes whose names hold the typed text, the closest first.
function classesLike(typed) {
  const wanted = typed.toLowerCase();
  const name = (label) => classes[label].toLowerCase();
  const closeness = (label) =>
    (classes[label] === typed) + (name(label) === wanted) + name(label).startsWith(wanted);
  const found = range(classes.length).filter((label) => name(label).includes(wanted));
  return found.sort((a, b) => closeness(b) - closeness(a));
}

function openPicker(pick) {
  const button = (label) => {
    const onclick = () => {
      $("picker").close();
      pick(labels[label]);
    };
    return html("button", { onclick }, classes[label]);
  };
  $("class-search").value = "";
  $("class-search").oninput = () => {
    const found = classesLike($("class-search").value.trim());
    const more = found.length - MAX_CHOICES;
    $("choices").replaceChildren(...found.slice(0, MAX_CHOICES).map(button));
    $("more-choices").textContent = more > 0 ? `Type to search ${count(more)} more` : "";
  };
  $("class-search").oninput();
  $("picker").showModal();
}

$("picker").addEventListener("keydown", (event) => {
  const { target, key } = event;
  const first = $("choices").firstChild;
  const isSearching = target === $("class-search");
  // Until something is typed, the first class is no match: Enter does not choose it.
  if (key === "Enter" && isSearching) target.value.trim() && first?.click();
  else if (key === "ArrowDown") (isSearching ? first : target.nextElementSibling)?.focus();
  else if (key === "ArrowUp") (target.previousElementSibling ?? $("class-search")).focus();
  else return;
  event.preventDefault();
});
