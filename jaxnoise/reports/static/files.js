// Saving the decisions as a file, and merging such files into them.

const KINDS = ["fix", "keep", "remove", ""];
const exampleWithId = lazy(() => new Map(everyone.map((example) => [idOf(example), example])));

function saveDecisions() {
  const uncounted = new Set(page.views.spot.slice(spotChecked()).map(idOf));
  const origin = page.labelsFrom ? [csvText(page.labelsFrom)] : [];
  const header = ["id", "label", "decision", "spot_check", ...origin.map(() => "labels_from")];
  const lines = [...allDecisions()].map(([id, { kind, label, spot }]) => [
    csvText(id),
    page.areLabelsText ? csvText(label) : label,
    kind,
    Boolean(spot) && !uncounted.has(id),
    ...origin,
  ]);
  download(page.fileName, [header, ...lines].map((cells) => `${cells.join(",")}\n`).join(""));
  return `Saved ${counted(lines.length, "row")} as ${page.fileName}, among your downloads.`;
}

// A spreadsheet writes True as TRUE, 1.0 as 1, and perhaps 0.5 as 0,5.
function knownLabel(cell) {
  if (classOf.has(cell)) return cell;
  const plain = (text) => text.trim().toLowerCase();
  const number = (text) => (text.trim() ? Number(text.replace(",", ".")) : NaN);
  const alike = labels.filter((label) => plain(label) === plain(cell) || number(label) === number(cell));
  return alike.length === 1 ? alike[0] : undefined;
}

// A line of a file as a decision, or undefined if it is not about this data.
function readDecision(record) {
  const example = exampleWithId().get(record.id);
  const kind = record.decision?.trim().toLowerCase();
  const spot = /^(true|1|yes)$/i.test(record.spot_check?.trim());
  if (kind !== undefined && !KINDS.includes(kind)) return undefined;
  if (example === undefined) {
    const exists = earlier.has(record.id) || !page.hasEveryExample;
    return exists ? { kind: kind ?? "fix", label: record.label, spot } : undefined;
  }
  if (kind === "remove") return { ...removed(example), spot };
  const label = knownLabel(record.label);
  if (label === undefined) return undefined;
  // Release 1.0's files have no decisions. A line of theirs that changes nothing is no review.
  const isReviewed = kind === undefined ? label !== givenOf(example) : kind !== "";
  return isReviewed ? { ...labelled(example, label), spot } : { kind: "" };
}

const agree = (a, b) =>
  a.kind === "remove" || b.kind === "remove" ? a.kind === b.kind : a.label === b.label;

// Yours stands where two reviewers differ. Either of them overrules an earlier round.
function merged(id, mine, theirs) {
  const before = earlier.get(id);
  if (!mine?.kind) return theirs;
  if (agree(mine, theirs)) return theirs.spot ? { ...mine, spot: true } : mine;
  if (!recent.has(id)) return theirs;
  return before?.kind && agree(before, theirs) ? mine : { ...mine, rival: theirs };
}

// Merges a file's text, and says what came of it.
function loadDecisionsFrom(name, text) {
  const { names, records } = parseCsv(text);
  if (!names.includes("id") || !names.includes("label")) {
    return `${name} was not loaded: it needs the columns id and label, as in a saved file.`;
  }
  const changes = new Map();
  const strangers = [];
  for (const record of records) {
    const { id } = record;
    const theirs = readDecision(record);
    if (!theirs) strangers.push(id);
    else if (theirs.kind) changes.set(id, merged(id, changes.get(id) ?? decisionFor(id), theirs));
  }
  const disputed = [...changes.values()].filter((decision) => decision.rival).length;
  decide([...changes]);
  return [
    `Loaded ${counted(changes.size, "decision")} from ${name}.`,
    disputed && `It disagrees with you on ${count(disputed)}; yours stand. See “Disagreements”.`,
    strangers.length &&
      `Skipped ${counted(strangers.length, "line")} with an id, class or decision that this ` +
        `page does not know, such as id ${strangers[0]}.`,
  ].filter(Boolean).join(" ");
}
