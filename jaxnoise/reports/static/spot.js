// The spot check: a random sample, answered in a fixed order, that measures the labels.
//
// An example joins the sample when the check comes to it, which its entry notes as `spot`. That
// does not depend on what the audit or the reviewer thinks of it, so decisions from other views
// can count without favouring suspects. One that was passed without an answer is skipped.

const FEWEST_ANSWERS = 20;
const Z = 1.96;

const middle = Math.ceil(page.views.spot.length / 2);
const halves = { first: page.views.spot.slice(0, middle), second: page.views.spot.slice(middle) };
const spotList = () => halves[$("share").value] ?? page.views.spot;
const isAnswered = (example) => stateOf(example) === "remove" || (stateOf(example) !== "open" && !entryOf(example).unseen);

// After an answer, the check has come to this example and to all since the last that it came to.
function reach(set, example) {
  const half = Object.values(halves).find((members) => members.includes(example));
  if (!half) return;
  let at = half.indexOf(example);
  do set(half[at], { ...entryOf(half[at]), spot: true });
  while (--at >= 0 && !entryOf(half[at]).spot);
}

// Where nothing is left to ask, the check has come to the end.
function completeHalves(set) {
  for (const half of Object.values(halves).filter((members) => members.every(isAnswered))) {
    for (const example of half) set(example, { ...entryOf(example), spot: true });
  }
}

const sample = untilChanged(() => {
  const reached = page.views.spot.filter((example) => entryOf(example).spot);
  const answered = reached.filter(isAnswered);
  const having = (state) => answered.filter((example) => stateOf(example) === state).length;
  const skipped = reached.filter((example) => !isAnswered(example));
  return { answered, skipped, wrong: having("fix"), right: having("keep"), removed: having("remove") };
});

function wilson(wrong, total) {
  const [share, extra] = [wrong / total, Z ** 2 / total];
  const margin = Math.sqrt(extra * share * (1 - share) + extra ** 2 / 4);
  return [-margin, margin].map((offset) => clamp((share + extra / 2 + offset) / (1 + extra), 0, 1));
}

// People skip the hard ones, so the range allows that all of those are right, or all wrong.
function spotEstimate() {
  const { wrong, right, skipped, removed } = sample();
  if (wrong + right < FEWEST_ANSWERS) return null;
  const total = wrong + right + skipped.length;
  const low = Math.floor(100 * wilson(wrong, total)[0]);
  const high = Math.ceil(100 * wilson(wrong + skipped.length, total)[1]);
  return (
    `Between ${low}% and ${high}% of the ${labelling.noun}s are wrong: your spot check found ` +
    `${count(wrong)} in ${count(wrong + right)}${removed ? `, and ${count(removed)} to remove` : ""}.`
  );
}
