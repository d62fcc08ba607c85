// Deciding many examples at once, after saying what that will change.

const CHANGES_LISTED = 8;

function bulkSuggestion(example) {
  const lowestTier = $("bulk-review").checked ? REVIEW : LIKELY;
  return examples.tier[example] >= lowestTier && hasSuggestion(example) && suggestion(example);
}

// Where copies disagree, only a person can say which to keep.
function bulkCopy(example) {
  const kept = keptCopies(example);
  const spared = kept.find((copy) => stateOf(copy) !== "open") ?? kept[0];
  return example !== spared && areAlike(kept) && removed(example);
}

// What each view does to an undecided example, if anything.
const BULK = { suspects: bulkSuggestion, all: bulkSuggestion, copies: bulkCopy, test: removed };

// Pairs of [example, decision].
const bulkPlan = () =>
  ($("bulk-all").checked ? matching : onPage())
    .filter((example) => stateOf(example) === "open")
    .map((example) => [example, BULK[currentView()](example)])
    .filter(([, decision]) => decision);

function describePlan() {
  const plan = bulkPlan();
  const totals = new Map();
  for (const [example, { kind, label }] of plan) {
    const change = `${nameOf(givenOf(example))} → ${kind === "remove" ? "removed" : nameOf(label)}`;
    totals.set(change, (totals.get(change) ?? 0) + 1);
  }
  const changes = [...totals].sort((a, b) => b[1] - a[1]);
  const others = changes.slice(CHANGES_LISTED).reduce((sum, [, total]) => sum + total, 0);
  const listed = [...changes.slice(0, CHANGES_LISTED), ...(others ? [["Other classes", others]] : [])];
  const item = ([change, total]) => html("li", {}, html("span", {}, change), html("b", {}, count(total)));
  $("bulk-changes").replaceChildren(...listed.map(item));

  const isRelabelling = BULK[currentView()] === bulkSuggestion;
  const doubtful = plan.filter(([example]) => isRelabelling && examples.percent[example] < 50).length;
  $("bulk-warning").hidden = !doubtful;
  $("bulk-warning").textContent =
    `${count(doubtful)} of these score below 0.50. Such a label is more often right than wrong.`;
  $("bulk-apply").disabled = !plan.length;
  $("bulk-apply").textContent = isRelabelling
    ? `Change ${counted(plan.length, "label")}`
    : `Remove ${counted(plan.length, "example")}`;
}

$("bulk-open").onclick = () => {
  $("bulk-form").reset();
  $("bulk-matches").textContent = count(matching.length);
  describePlan();
  $("bulk").showModal();
};
$("bulk-form").onchange = describePlan;
$("bulk-apply").onclick = () => {
  const plan = bulkPlan();
  decide(plan.map(([example, decision]) => [idOf(example), decision]), plan[0][0]);
  $("bulk").close();
  say(`Decided ${counted(plan.length, "example")}. Undo takes them all back.`);
  render();
};
