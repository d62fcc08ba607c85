// One example on the screen: what it looks like, why it is listed, and the buttons that decide it.

const TIERS = ["Not flagged", "Worth a look", "Likely wrong"];
const NEAR_LETTERS = 160;
const ACTIONS = {
  accept: ["Use suggestion", "Make the change that the audit suggests (A)"],
  confirm: ["Confirm change", "The change is right (A)"],
  keep: [page.words ? "Keep tags" : page.values ? "Keep labels" : "Keep label", "It was right as it came (K)"],
  edit: [page.words ? "Mend…" : page.values ? "Other labels…" : "Other class…", "Choose for yourself (C)"],
  remove: [page.words ? "Remove sentence" : "Remove", "Leave this out of the data (X)"],
};

const decidedEarlier = lazy(() => new Set(page.earlier.filter(([, , kind]) => kind).map(([id]) => id)));
const nearOf = (example) => page.evidence.near?.[example]?.filter((near) => near >= 0) ?? [];
const showsSuggestion = (example) => hasSuggestion(example) && !isSpotCheck();
const caption = (words) => part("caption", words);
const link = (action, words, title) => html("button", { value: action, class: "link", title }, words);

// An example's label as it is now, wherever another card mentions it.
const labelNow = (example) =>
  live(html("b", {}), () => [stateOf(example) === "remove" ? "removed" : labelling.nameOf(labelOf(example))]);

function head(example) {
  const tier = examples.tier[example];
  const score = (examples.percent[example] / 100).toFixed(2);
  const name = noClass.has(example) ? "No class" : TIERS[tier];
  let verdict = [html("span", { class: `dot tier-${tier}` }), `${name} · ${score}`];
  if (decidedEarlier().has(idOf(example)) || example >= page.audited) verdict = ["From an earlier round"];
  const id = html("span", { class: "id" }, shorten(idOf(example), NEAR_LETTERS));
  return part("head", html("span", { class: "verdict" }, ...(isSpotCheck() ? [] : verdict)), id);
}

function content([previews, place], isLarge) {
  const parts = [];
  if (previews.hasPictures) {
    const picture = previews.picture(place, isLarge);
    const frame = { value: "large", class: "frame", title: "Enlarge (Enter)" };
    parts.push(isLarge ? part("zoomed", picture) : html("button", frame, picture));
  }
  if (previews.columns.length && (isLarge || !previews.hasPictures)) {
    const { node, isCut } = previews.cells(place, isLarge);
    parts.push(node, isCut ? link("large", "Show more of it") : "");
  }
  return parts;
}

// Each opens in the large view, where it can be decided too. On a card, the Tab key passes over them.
function nearExamples(example, isLarge) {
  const item = (near) =>
    html(
      "button",
      { "data-near": near, title: `id ${idOf(near)}`, tabindex: isLarge ? 0 : -1 },
      train.hasPictures ? train.picture(near, false) : "",
      labelNow(near),
      train.hasPictures ? "" : shorten(train.text(near) ?? `id ${idOf(near)}`, NEAR_LETTERS),
    );
  const parts = [caption("Similar examples and their labels"), part("near", ...nearOf(example).map(item))];
  if (train.hasPictures || train.prose !== null) return parts;
  return [...parts, isLarge ? comparison([example, ...nearOf(example)]) : link("large", "Compare the rows")];
}

// Rows side by side, with a line for each column.
function comparison(rows) {
  const line = (name, read) =>
    html("tr", {}, html("th", { scope: "row" }, name), ...rows.map((row) => html("td", {}, read(row))));
  const lines = [
    line("id", idOf),
    line("label", labelNow),
    ...train.columns.map((name, column) => line(name, (row) => train.values(row)?.[column] ?? "")),
  ];
  return part("scroll", html("table", { class: "facts" }, ...lines));
}

function testCopy(example, isLarge) {
  const id = testCopyOf.get(example);
  const place = page.testIds.indexOf(id);
  return [caption(`Its copy in the test set: id ${id}`), ...(place < 0 ? [] : content([test, place], isLarge))];
}

function votes(example) {
  const { cast, consensus, confidence } = page.votes;
  const line = ([name, who]) => html("li", {}, html("b", {}, name), ` by ${who.map(([voter]) => voter).join(", ")}`);
  return [
    caption(`Votes. The consensus is “${consensus[example]}”, ${percent(confidence[example], 0)} sure.`),
    html("ul", { class: "votes" }, ...[...grouped(cast[example], ([, name]) => [name])].map(line)),
  ];
}

// What helps to judge an example in this view.
function evidence(example, isLarge) {
  if (isSpotCheck()) return [];
  if (currentView() === "test" && testCopyOf.has(example)) return testCopy(example, isLarge);
  const showsNear = nearOf(example).length && (isLarge || currentView() !== "copies");
  return [
    ...(page.votes?.cast[example] ? votes(example) : []),
    ...(labelling.evidence?.(example) ?? (showsNear ? nearExamples(example, isLarge) : [])),
  ];
}

// The button that leads to the example's present state.
function pressedOn(example) {
  const state = stateOf(example);
  if (state === "open" || state === "remove") return state;
  const action = labelling.actionOf(example);
  if (asksToConfirm(example)) return "confirm";
  return action === "accept" && !showsSuggestion(example) ? "edit" : action;
}

function choices(example) {
  const pressed = pressedOn(example);
  const first = showsSuggestion(example) ? ["accept"] : pressed === "confirm" ? ["confirm"] : [];
  return [...first, "keep", "edit", "remove"].map((value) => {
    const [words, title] = ACTIONS[value];
    return html("button", { value, title, "aria-pressed": value === pressed && value !== "confirm" }, words);
  });
}

function outcome(example) {
  const [state, { rival, spot }] = [stateOf(example), entryOf(example)];
  const isSkipped = isSpotCheck() && spot && !isAnswered(example);
  const words = { open: isSkipped ? "Skipped: please answer it" : "Undecided", remove: page.words ? "Sentence removed" : "Removed" };
  if (noClass.has(example) && !isSpotCheck()) words.open = "It seems to fit no class. Remove it?";
  const doubt = asksToConfirm(example) || entryOf(example).guess ? ", but not yet checked" : "";
  const own = part(
    "own",
    html("span", {}, words[state] ?? labelling.outcomeOf(example) + doubt),
    state === "open" ? "" : link("clear", state === "remove" ? "Restore" : "Clear", "Take this back (Backspace)"),
  );
  if (!rival) return [own];
  const theirs = rival.kind === "remove" ? "removed" : `“${labelling.nameOf(rival.label)}”`;
  const links = [link("mine", "Keep mine", "(M)"), link("theirs", "Take theirs", "(T)")];
  return [own, part("rival", html("span", {}, `The other file: ${theirs}${rival.guess ? ", not checked" : ""}`), ...links)];
}

function card(example, isLarge = false) {
  const shown = labelling.content?.(example, isLarge) ?? content(previewOf(example), isLarge);
  return html(
    "article",
    { class: "panel card", tabindex: -1, "data-example": example, "aria-label": `id ${idOf(example)}` },
    part("seen", part("content", ...shown), part("evidence", ...evidence(example, isLarge))),
    part(
      "judged",
      head(example),
      live(html("dl", { class: "labels" }), () => labelling.labelLines(example, showsSuggestion(example))),
      live(part("choice"), () => choices(example)),
      live(part("outcome"), () => outcome(example)),
    ),
  );
}

const showState = (node) => (node.dataset.state = pressedOn(+node.dataset.example));
