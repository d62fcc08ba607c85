// One example on the screen: what it looks like, why it is listed, and the buttons that decide it.

const TIERS = ["Not flagged", "Worth a look", "Likely wrong"];
const ACTIONS = {
  accept: ["Use suggestion", "Change the label to the suggested class (A)"],
  keep: ["Keep label", "The label is right (K)"],
  other: ["Other class…", "Choose the right class yourself (C)"],
  remove: ["Remove", "Leave this example out of training (X)"],
};
const NEAR_LETTERS = 160;

const noClass = new Set(page.noClass);
const nearOf = (example) => page.evidence.near?.[example]?.filter((near) => near >= 0) ?? [];
const canAccept = (example) => hasSuggestion(example) && !isSpotCheck();
const part = (name, ...children) => html("div", { class: name }, ...children);
const caption = (words) => part("caption", words);
const link = (action, words) => html("button", { value: action, class: "link" }, words);

function head(example) {
  const tier = examples.tier[example];
  const score = (examples.percent[example] / 100).toFixed(2);
  const name = noClass.has(example) ? "No class" : TIERS[tier];
  const verdict = [html("span", { class: `dot tier-${tier}` }), `${name} · ${score}`];
  return html(
    "div",
    { class: "head" },
    html("span", { class: "verdict" }, ...(isSpotCheck() ? [] : verdict)),
    html("span", { class: "id" }, idOf(example)),
  );
}

function content(previews, example, isEnlarged) {
  const parts = [];
  if (previews.hasPictures) {
    const picture = previews.picture(example, isEnlarged);
    const frame = { value: "enlarge", class: "frame", title: "Enlarge (Enter)" };
    parts.push(isEnlarged ? picture : html("button", frame, picture));
  }
  if (previews.columns.length && (isEnlarged || !previews.hasPictures)) {
    const { node, isCut } = previews.cells(example, isEnlarged);
    parts.push(node, isCut ? link("enlarge", "Show all of it") : "");
  }
  return parts;
}

// Each opens enlarged, where it can be decided too. On a card, the Tab key passes over them.
function nearExamples(example, isEnlarged) {
  const item = (near) =>
    html(
      "button",
      { "data-near": near, title: `id ${idOf(near)}`, tabindex: isEnlarged ? 0 : -1 },
      train.hasPictures ? train.picture(near, false) : "",
      html("b", {}, classes[examples.given[near]]),
      train.hasPictures ? "" : shorten(train.text(near) ?? `id ${idOf(near)}`, NEAR_LETTERS),
    );
  const parts = [caption("Similar examples and labels"), part("near", ...nearOf(example).map(item))];
  if (train.hasPictures || train.prose !== null) return parts;
  const compare = link("enlarge", "Compare the rows");
  return [...parts, isEnlarged ? comparison([example, ...nearOf(example)]) : compare];
}

// Rows side by side, with a line for each column.
function comparison(rows) {
  const line = (name, read) =>
    html("tr", {}, html("th", { scope: "row" }, name), ...rows.map((row) => html("td", {}, read(row))));
  const lines = [
    line("id", idOf),
    line("label", (row) => html("b", {}, classes[examples.given[row]])),
    ...train.columns.map((name, column) => line(name, (row) => train.values(row)?.[column] ?? "")),
  ];
  return html("div", { class: "scroll" }, html("table", { class: "facts" }, ...lines));
}

function testCopy(example, isEnlarged) {
  const id = testCopyOf.get(example);
  const place = page.testIds.indexOf(id);
  return [caption(`Its copy in the test set: id ${id}`), ...(place < 0 ? [] : content(test, place, isEnlarged))];
}

function votes(example) {
  const { cast, consensus, confidence } = page.votes;
  const voters = new Map();
  for (const [annotator, name] of cast[example]) voters.set(name, [...(voters.get(name) ?? []), annotator]);
  const line = ([name, who]) => html("li", {}, html("b", {}, name), ` by ${who.join(", ")}`);
  const sure = percent(confidence[example], 0);
  return [
    caption(`Votes. The consensus is “${classes[consensus[example]]}”, ${sure} sure.`),
    html("ul", { class: "votes" }, ...[...voters].map(line)),
  ];
}

// What helps to judge an example in this view.
function evidence(example, isEnlarged) {
  if (isSpotCheck()) return [];
  if (currentView() === "test" && testCopyOf.has(example)) return testCopy(example, isEnlarged);
  const showsNear = nearOf(example).length && (isEnlarged || currentView() !== "copies");
  return [
    ...(page.votes?.cast[example] ? votes(example) : []),
    ...(showsNear ? nearExamples(example, isEnlarged) : []),
  ];
}

function labelLines(example) {
  const line = (kind, name, label) =>
    html("div", { class: kind }, html("dt", {}, name), html("dd", {}, classes[label]));
  // Below one half, the audit itself thinks that the label is more likely right.
  const lead = examples.percent[example] < 50 ? "If wrong, then" : "Suggested";
  return html(
    "dl",
    { class: "labels" },
    line("given", "Labelled", examples.given[example]),
    canAccept(example) ? line("suggested", lead, examples.suggested[example]) : "",
  );
}

function card(example, isEnlarged = false) {
  const buttons = Object.entries(ACTIONS)
    .filter(([value]) => value !== "accept" || canAccept(example))
    .map(([value, [words, title]]) => html("button", { value, title }, words));
  const evidencePart = part("evidence", ...evidence(example, isEnlarged));
  const outcome = part("outcome", html("span", {}), link("clear", "Clear"));
  return html(
    "article",
    { class: "panel card", tabindex: -1, "data-example": example, "aria-label": `id ${idOf(example)}` },
    part("seen", part("content", ...content(train, example, isEnlarged)), evidencePart),
    part("judged", head(example), labelLines(example), part("choice", ...buttons), outcome),
  );
}

const inWords = ({ kind, label }) =>
  ({ fix: `Changed to “${nameOf(label)}”`, keep: "Label kept", remove: "Removed" })[kind];

// The button that leads to a decision.
function actionOf(example, { kind, label }) {
  if (kind === "remove") return "remove";
  if (label === givenOf(example)) return "keep";
  return canAccept(example) && label === suggestion(example).label ? "accept" : "other";
}

function showDecision(node) {
  const example = +node.dataset.example;
  const decision = decisionOf(example);
  const isDecided = Boolean(decision?.kind && (decision.spot || !isSpotCheck()));
  const rival = decision?.rival ? `. The other file: ${inWords(decision.rival)}` : "";
  node.dataset.state = isDecided ? actionOf(example, decision) : "open";
  node.querySelector(".outcome span").textContent = isDecided ? inWords(decision) + rival : "Undecided";
  node.querySelector("[value=clear]").hidden = !isDecided;
  for (const button of node.querySelectorAll(".choice button")) {
    button.setAttribute("aria-pressed", button.value === node.dataset.state);
  }
}
