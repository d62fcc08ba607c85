// Saving the decisions as a file, loading one, and telling the reviewer what came of it.

// The file takes the place of any earlier one, so it also repeats, with no decision, each label
// that is not the source's own. A line with only `spot_check` is one that the spot check skipped.
function linesToSave() {
  const all = new Map([...page.carried.map((example) => [idOf(example), {}]), ...entries, ...labelling.mended()]);
  const carried = new Set(page.carried);
  return [...all].flatMap(([id, { label, print, ...entry }]) => {
    const kind = entry.guess ? "guess" : (entry.kind ?? "");
    // A guess is no answer, so the next audit sees that card as skipped. It would count a fix.
    const spot = Boolean(entry.spot) && !(entry.unseen && kind === "fix");
    const example = exampleWithId().get(id);
    if (!kind && !label && !spot && !carried.has(example)) return [];
    if (example === undefined) return [{ id, label: label ?? "", kind, spot, print }];
    const isGone = !kind && stateOf(example) === "remove";
    return [{ id, label: label || givenOf(example), kind, spot: spot && !isGone, print: fingerprintOf(example) }];
  });
}

// Each file has a name of its own, which a browser need not change, and the newest sorts last.
function newFileName() {
  const nameAt = (time) => {
    const local = new Date(time - new Date(time).getTimezoneOffset() * 60000).toISOString();
    return `${page.fileStem}-${local.slice(0, 10)}-${local.slice(11, 19).replaceAll(":", "")}.csv`;
  };
  const time = Math.max(Date.now(), (savedAs?.time ?? 0) + 1000);
  return { name: nameAt(time), time };
}

function save() {
  if (!totals().decided && !page.earlier.length) return say("There is nothing to save yet.");
  const lines = linesToSave();
  const origin = page.labelsFrom ? [csvText(page.labelsFrom)] : [];
  const header = ["id", "label", "decision", "spot_check", "fingerprint", ...origin.map(() => "labels_from")];
  const cells = ({ id, label, kind, spot, print }) =>
    [csvText(id), page.areLabelsText || page.values ? csvText(label) : label, kind, spot, print, ...origin];
  savedAs = { ...newFileName(), digest: recordDigest() };
  download(savedAs.name, [header, ...lines.map(cells)].map((row) => `${row.join(",")}\n`).join(""));
  for (const line of lines) accounted.add(signature(line));
  writeRecord();
  render();

  const { answered, skipped } = sample();
  const saved = `Saved ${counted(totals().decided, "decision")} as ${savedAs.name}`;
  say(`${saved}.`);
  if (!skipped.length && !totals().disputed) return;
  const notes = [
    skipped.length &&
      `The spot check has ${counted(answered.length, "answer")}, and all of them count. You skipped ` +
        `${counted(skipped.length, "card")}. Hard ones are often wrong, so each widens the range until it is answered.`,
    totals().disputed && `${counted(totals().disputed, "disagreement")} with another file remained, and yours were saved.`,
  ];
  tell(saved, notes, skipped.length ? ["spot", "Answer the skipped"] : ["disputed", "See the disagreements"]);
}

// Tells whether anything has changed since the last save. This is the hash FNV-1a.
const recordDigest = untilChanged(() => {
  const text = JSON.stringify([...entries]);
  let digest = 2166136261;
  for (let at = 0; at < text.length; at++) digest = Math.imul(digest ^ text.charCodeAt(at), 16777619);
  return digest;
});

const isSaved = () => savedAs?.digest === recordDigest();

addEventListener("beforeunload", (event) => {
  if (!$("unsaved").hidden && totals().decided && !isSaved()) event.preventDefault();
});

function describeLoad(name, text) {
  try {
    const { added, agreed, disputed, overruled, left, isUnchecked } = loadFile(name, text);
    return [
      `${name}: ${counted(added, "new decision")}${agreed ? `, and ${count(agreed)} that you had already` : ""}.`,
      disputed && `It disagrees on ${count(disputed)}. Those stay as they were until you settle them.`,
      overruled && `${counted(overruled, "change")} made in bulk gave way to another decision.`,
      left.length &&
        `Left out ${counted(left.length, "line")} whose example, class or decision this page cannot ` +
          `tell, such as id ${shorten(left[0], 60)}.`,
      isUnchecked && added && "It has no fingerprints, so its ids had to be trusted. If it is of other data, press Undo.",
    ];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return [`${name} was not loaded, and nothing has changed. ${error.message}`];
  }
}

// A spreadsheet may have saved the file in another encoding.
async function textOf(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return new TextDecoder(bytes[0] === 0xff ? "utf-16" : "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

$("save").onclick = save;
$("load").onclick = () => $("files").click();
$("files").onchange = async ({ target }) => {
  const notes = [];
  for (const file of [...target.files]) notes.push(...describeLoad(file.name, await textOf(file)));
  target.value = "";
  listAnew();
  showCurrent();
  tell("Load decisions", notes, totals().disputed ? ["disputed", "See the disagreements"] : undefined);
};
