// Deciding many examples at once, after saying what that will change.

const CHANGES_LISTED = 8;

const removals = (list) => list.map((example) => [example, removed(example)]);

function suggestions(list) {
  const lowestTier = $("bulk-review").checked ? REVIEW : LIKELY;
  return list
    .filter((example) => examples.tier[example] >= lowestTier && hasSuggestion(example))
    .map((example) => [example, suggestion(example)]);
}

// All of a group but one. Where its labels disagree, only a person can say which to keep.
function spareCopies(group) {
  const left = group.filter((copy) => stateOf(copy) !== "remove");
  if (left.some((copy) => labelOf(copy) !== labelOf(left[0]))) return [];
  const kept = left.find((copy) => stateOf(copy) !== "open") ?? left[0];
  return left.filter((copy) => copy !== kept);
}

function copyRemovals(list) {
  const spare = new Set([...groups.values()].flatMap(spareCopies));
  return removals(list.filter((example) => spare.has(example)));
}

// What each view does to a list of undecided examples, as pairs of [example, decision].
const BULK = { suspects: suggestions, all: suggestions, copies: copyRemovals, test: removals };

function bulkPlan() {
  const scope = $("bulk-all").checked ? matching : onPage();
  return BULK[currentView()](scope.filter((example) => stateOf(example) === "open"));
}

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

  const isRelabelling = BULK[currentView()] === suggestions;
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
