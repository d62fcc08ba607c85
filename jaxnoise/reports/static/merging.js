// Bringing other decisions into the record: a file's, an earlier round's, or an older release's.
// A line is { id, label, kind, spot, print }. No line ever replaces a decision that differs,
// but where only one side is a guess, the other stands.

const KINDS = ["fix", "keep", "remove", "guess", ""];
// Of the labels that a file keeps, this many may differ from the data's before it is of other labels.
const MOST_ASTRAY = 1 / 3;

class Refusal extends Error {}

const signature = ({ id, label, kind, spot }) => `${id} ${kind} ${kind === "remove" ? "" : label} ${+spot}`;

function linesOf(text) {
  const { names, records } = parseCsv(text);
  if (!names.includes("id") || !names.includes("label")) {
    throw new Refusal("It needs the columns id and label, as in the CSV file that this page saves.");
  }
  if (!names.includes("decision") && ["score", "suggested", "confidence"].some((name) => names.includes(name))) {
    throw new Refusal("It holds what the audit found, and nobody’s decisions. Choose a file that this page saved.");
  }
  if (names.includes("decision") && records.some((record) => (record.labels_from || null) !== page.labelsFrom)) {
    throw new Refusal("It is a review of the labels in another column.");
  }
  return records.map(({ id, label, decision, spot_check, fingerprint }) => ({
    id,
    label,
    kind: decision?.trim().toLowerCase(), // Release 1.0's files have no such column.
    spot: /^(true|1|yes|wahr|vrai|verdadero|vero|waar)$/i.test(spot_check?.trim()),
    print: fingerprint?.trim().toLowerCase(),
  }));
}

const examplesWithPrint = lazy(() => grouped(everyone, (example) => [fingerprintOf(example)]));
const namesItsLabel = (line, example) => labelling.known(line.label) === givenOf(example);

// Gives each line its `example`, where there is no doubt about which that is.
function locate(lines) {
  const byId = (line) => exampleWithId().get(line.id);
  const isInPlace = (line) => byId(line) !== undefined && fingerprintOf(byId(line)) === line.print;
  const haveMoved = lines.some((line) => line.print && !isInPlace(line) && examplesWithPrint().has(line.print));
  for (const line of lines) {
    // A name, unlike a number, is not given to another example when the rows are sorted.
    if (isInPlace(line) && !(haveMoved && /^[\d#]+$/.test(line.id))) line.example = byId(line);
    else if (!line.print) line.example = haveMoved ? undefined : byId(line);
    else {
      const copies = examplesWithPrint().get(line.print) ?? [];
      const fitting = copies.filter((copy) => namesItsLabel(line, copy) !== ["fix", "guess"].includes(line.kind));
      line.example = [copies, fitting].find((options) => options.length === 1)?.[0];
    }
    // A page of very many examples lacks some. The commands check those by their fingerprints.
    line.isElsewhere = line.example === undefined && byId(line) === undefined && !page.hasEveryExample && !haveMoved;
  }
}

function refuseOtherData(lines) {
  const found = lines.filter((line) => line.example !== undefined);
  const exists = (line) => line.example !== undefined || examplesWithPrint().has(line.print);
  const lost = lines.filter((line) => !line.isElsewhere && !exists(line));
  // What was removed is rightly missing from data that has been cleaned.
  const missed = lost.filter((line) => line.kind !== "remove");
  if (lost.length && (missed.length > found.length || !found.length || missed.some((line) => !line.print))) {
    throw new Refusal(
      `It is about other data. Of its ${counted(lines.length, "example")}, this page lacks ` +
        `${count(lost.length)}, such as id ${shorten(lost[0].id, 60)}.`,
    );
  }
  const unknown = found.filter((line) => line.kind !== "remove" && labelling.known(line.label) === undefined);
  if (unknown.length > found.length / 2) {
    throw new Refusal(`It is about other classes, such as “${shorten(unknown[0].label, 60)}”.`);
  }
  // Without fingerprints, only the labels that a file repeats can show that the rows have moved.
  const repeating = found.filter((line) => !line.print && line.label && ["keep", "remove"].includes(line.kind));
  const isAstray = (line) => !namesItsLabel(line, line.example) && labelling.known(line.label) !== labelOf(line.example);
  const astray = repeating.filter(isAstray);
  const areNumbered = found.every((line) => /^[\d#]+$/.test(line.id)) && !page.carried.length;
  if (astray.length > (areNumbered ? 0 : repeating.length * MOST_ASTRAY)) {
    throw new Refusal(
      `It is about other data, or the data has changed since it was saved: it says that id ` +
        `${shorten(astray[0].id, 60)} is labelled “${shorten(astray[0].label, 60)}”, which it is not.`,
    );
  }
}

// What a line decides, or undefined if the page cannot tell.
function decisionIn(line) {
  const { example, kind } = line;
  if (kind === "remove") return removed(example);
  const label = kind === "keep" && !line.label ? givenOf(example) : labelling.known(line.label);
  if (label === undefined || (kind !== undefined && !KINDS.includes(kind))) return undefined;
  if (kind === "guess") return { ...labelled(example, label), guess: true };
  if (kind || (kind === undefined && label !== givenOf(example))) return labelled(example, label);
  return page.words && label !== givenOf(example) ? { label } : {};
}

// Whether a line goes against the record. `together` are the file's lines on the same sentence.
function differs({ example, theirs, kind }, together) {
  const [mine, state] = [entryOf(example), stateOf(example)];
  if (!theirs.kind) return false;
  if (mine.kind) return !agree(mine, theirs) && !(state === "remove" && theirs.kind === "remove");
  if (state === "remove") return !together.some((line) => line.kind === "remove");
  if (theirs.kind === "remove") return labelling.fellowsOf(example).some((one) => entryOf(one).kind);
  // A label that was kept, and is another now, has been corrected since.
  return kind === "keep" && theirs.kind === "fix";
}

// Where the two sides differ on a sentence, or an example, one that has only guesses gives way.
function giveWay(together, set) {
  const areGuesses = (decisions) => decisions.every(({ kind, guess }) => !kind || guess);
  const fellows = labelling.fellowsOf(together[0].example);
  if (areGuesses(together.map((line) => line.theirs))) for (const line of together) line.theirs = {};
  else if (areGuesses(fellows.map(entryOf)) && fellows.some((one) => entryOf(one).guess)) {
    for (const one of fellows) set(one, { spot: entryOf(one).spot });
  } else return false;
  return true;
}

// Returns how many of the lines were new, agreed, disputed, overruled and not understood.
function merge(lines, set, setById) {
  const outcome = { added: 0, agreed: 0, disputed: 0, overruled: 0, left: [] };
  const understood = [];
  for (const line of lines) {
    const theirs = line.example === undefined ? undefined : decisionIn(line);
    if (theirs) understood.push({ ...line, theirs });
    else if (line.isElsewhere && line.kind && !entries.has(line.id)) {
      const kind = line.kind === "guess" ? { kind: "fix", guess: true, unseen: true } : { kind: line.kind };
      setById(line.id, { ...kind, label: line.label, spot: line.spot, print: line.print });
      outcome.added += 1;
    } else if (line.kind !== "" && !(entries.has(line.id) && line.isElsewhere && agree(entries.get(line.id), line))) {
      outcome.left.push(line.id);
    }
  }
  // Half of one person's span and half of another's would be a span that neither meant.
  for (const together of grouped(understood, (line) => [labelling.fellowsOf(line.example)[0]]).values()) {
    const differ = () => together.some((line) => differs(line, together));
    if (differ() && giveWay(together, set)) outcome.overruled += 1;
    const isDisputed = differ();
    for (const line of together) {
      const { example, theirs } = line;
      const [mine, isNew] = [entryOf(example), !entryOf(example).kind];
      const spot = mine.spot || line.spot;
      if (!theirs.kind) set(example, { ...(isNew && !isDisputed && theirs), ...mine, spot });
      else if (isNew ? isDisputed : differs(line, together)) {
        set(example, { ...mine, spot, rival: theirs });
        outcome.disputed += 1;
      } else {
        // A guess stays one until somebody has checked it.
        const guess = theirs.guess && (isNew || mine.guess);
        const unseen = (theirs.guess || (theirs.kind === "fix" && !line.spot)) && (isNew || mine.unseen);
        set(example, { ...mine, ...theirs, spot, unseen, guess });
        outcome[isNew ? "added" : "agreed"] += 1;
      }
    }
  }
  return outcome;
}

function loadFile(name, text) {
  const lines = linesOf(text);
  locate(lines);
  refuseOtherData(lines);
  let outcome;
  inOneStep({ words: `loading ${name}` }, (set, setById) => {
    outcome = merge(lines, set, setById);
    completeHalves(set);
  });
  return { ...outcome, isUnchecked: lines.some((line) => line.kind !== "" && !line.print) };
}

// Release 2.0 stored [id, decision] pairs, with null for one that was cleared, and 1.0 [row, class].
function storedByOlderReleases() {
  const [old, older] = [`${page.oldStorageKey}:decisions`, page.oldStorageKey].map((key) => new Map(stored(key) ?? []));
  if (!old.size && !older.size) return [];
  return range(page.audited)
    .filter((example) => old.has(idOf(example)) || older.has(examples.row[example]))
    .map((example) => {
      const found = old.has(idOf(example)) ? old.get(idOf(example)) : { label: labels[older.get(examples.row[example])] };
      if (!found?.label) return [example, {}];
      const decision = found.kind === "remove" ? removed(example) : labelled(example, found.label);
      return [example, { ...decision, spot: found.spot, unseen: decision.kind === "fix" && !found.spot }];
    });
}

// Takes in, once, what this audit was given and what older pages stored. Undo stops here.
function takeInEarlierRounds() {
  const lines = page.earlier
    .map(([id, label, kind, spot, print]) => ({ id, label, kind, spot, print }))
    .filter((line) => !accounted.has(signature(line)));
  const older = page.oldStorageKey && !accounted.has(page.oldStorageKey) ? storedByOlderReleases() : [];
  if (!lines.length && !older.length) return;
  const undecided = older.filter(([example]) => !entryOf(example).kind);
  for (const line of lines) {
    Object.assign(line, { example: exampleWithId().get(line.id), isElsewhere: true });
    accounted.add(signature(line));
  }
  accounted.add(page.oldStorageKey);
  const changed = inOneStep({}, (set, setById) => {
    merge(lines, set, setById);
    for (const change of undecided) set(...change);
  });
  if (changed) steps = [];
  writeRecord();
}
