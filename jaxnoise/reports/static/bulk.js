// Deciding many examples at once, after saying what that will change and how well.

const CHANGES_LISTED = 8;
// Fewer of the reviewer's own decisions than this say little about the suggestions.
const FEWEST_TO_COMPARE = 10;

const remote = new Set(page.remote);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const isUntouched = (example) => stateOf(example) === "open" && !entryOf(example).rival;

// A plan has the `examples` to decide, `changes(example)`, `describe(example)`, its `words` and `notes`.
// If its changes are a `guess`, the next audit does not learn from them.
function suggestions(list) {
  const lowestTier = $("bulk-review").checked ? REVIEW : LIKELY;
  const flagged = labelling.cardsFor(list.filter((example) => examples.tier[example] >= lowestTier));
  const undecided = flagged.filter(isUntouched);
  const isSafe = (example) => hasSuggestion(example) && !remote.has(example);
  // A span that reaches a word which has been decided is the reviewer's to mend.
  const isFree = (example) => labelling.accept(example).every(([one]) => isUntouched(one));
  const taken = undecided.filter((example) => isSafe(example) && isFree(example));
  const left = undecided.filter((example) => remote.has(example)).length;
  const notes = [
    taken.length && expectation(taken),
    experience(suspects().filter((example) => isSafe(example) && examples.tier[example] >= lowestTier)),
    left &&
      `This leaves out ${counted(left, "example")} of no class, or so far from every class that ` +
        `a suggestion is a guess. Decide those by looking.`,
  ];
  const words = `Make ${counted(taken.length, "change")}`;
  return { examples: taken, changes: labelling.accept, describe: labelling.changesOf, words, notes, guess: true };
}

function expectation(taken) {
  if (!examples.right) return "These findings do not say how many of the changes are right, so look at a few pages first.";
  const right = Math.round(sum(taken.map((example) => examples.right[example])) / 100);
  // One wrong class in place of another does no harm, but a wrong change to a set always does.
  const harmless = page.values ? examples.right : examples.percent;
  const spoiled = Math.round(sum(taken.map((example) => 100 - harmless[example])) / 100);
  return (
    `The audit expects ${page.checked < FEWEST_ANSWERS ? "at best" : "about"} ${count(right)} of the ${count(taken.length)} to be right, and ` +
    `${count(spoiled)} to spoil what was right.` +
    (spoiled >= right && spoiled ? " That does more harm than good." : "") +
    (page.checked < FEWEST_ANSWERS ? " Until it has a spot check, it is too hopeful, so look at a page of them first." : "")
  );
}

function experience(alike) {
  const seen = alike.filter((example) => stateOf(example) !== "open" && !entryOf(example).unseen);
  const used = seen.filter((example) => stateOf(example) !== "remove" && labelling.actionOf(example) === "accept");
  return seen.length >= FEWEST_TO_COMPARE && `Of the ${count(seen.length)} such suggestions that you looked at, you used ${count(used.length)}.`;
}

function removals(list) {
  const taken = list.filter((example) => labelling.fellowsOf(example).every(isUntouched));
  const describe = (example) => [`${labelling.nameOf(givenOf(example))} → removed`];
  return { examples: taken, changes: labelling.remove, describe, words: `Remove ${counted(taken.length, page.words ? "sentence" : "example")}`, notes: [] };
}

// All of a group but one. Where its labels disagree, only a person can say which to keep.
function spareCopies(group) {
  const left = group.filter((copy) => stateOf(copy) !== "remove");
  const labelsOf = (copy) => JSON.stringify(labelling.fellowsOf(copy).map(labelOf));
  if (left.some((copy) => labelsOf(copy) !== labelsOf(left[0]))) return [];
  const kept = left.find((copy) => !labelling.fellowsOf(copy).every(isUntouched)) ?? left[0];
  return left.filter((copy) => copy !== kept);
}

function copyRemovals(list) {
  const spare = new Set([...groups.values()].flatMap(spareCopies));
  return removals(list.filter((example) => spare.has(example)));
}

function concessions(list) {
  const taken = list.filter((example) => entryOf(example).rival);
  const nameIn = ({ kind, label }, example) => (kind === "remove" ? "removed" : labelling.nameOf(label ?? givenOf(example)));
  const describe = (example) => [`${nameIn(entryOf(example), example)} → ${nameIn(entryOf(example).rival, example)}`];
  const words = `Take ${counted(taken.length, "decision")} from the file`;
  return { examples: taken, changes: (example) => settled(example, true), describe, words, notes: [] };
}

const BULK = { suspects: suggestions, all: suggestions, copies: copyRemovals, test: removals, disputed: concessions };
const bulkPlan = () => BULK[currentView()]($("bulk-all").checked ? matching : onPage());

function describePlan() {
  const plan = bulkPlan();
  const changes = [...grouped(plan.examples, plan.describe)].map(([change, all]) => [change, all.length]);
  changes.sort((a, b) => b[1] - a[1]);
  const others = sum(changes.slice(CHANGES_LISTED).map(([, total]) => total));
  const listed = [...changes.slice(0, CHANGES_LISTED), ...(others ? [["Others", others]] : [])];
  const item = ([change, total]) => html("li", {}, html("span", {}, change), html("b", {}, count(total)));
  $("bulk-changes").replaceChildren(...listed.map(item));
  $("bulk-notes").replaceChildren(...plan.notes.filter(Boolean).map((note) => html("p", { class: "notice" }, note)));
  $("bulk-apply").disabled = !plan.examples.length;
  $("bulk-apply").textContent = plan.words;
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
  const words = `${counted(plan.examples.length, "decision")} at once`;
  inOneStep({ words }, (set) => {
    for (const example of plan.examples) decideAll(set, plan.changes(example), { unseen: true, guess: plan.guess });
    completeHalves(set);
  });
  $("bulk").close();
  settle({ onThisPage: true });
  say(`Made ${words}. One Undo takes them all back.`);
  render();
};
