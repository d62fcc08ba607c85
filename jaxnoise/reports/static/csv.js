// CSV as jaxnoise reads and writes it. The guard is the one in data/tables/_csv.py.

const FORMULA = /^['\s]*[=+\-@\t\r]/;
const HARMLESS = /^([+-]?(\d+([.,]\d+)*|[.,]\d+)(e[+-]?\d+)?%?|[+-][+/-]*)$/i;

// An apostrophe keeps a spreadsheet from running text as a formula.
function csvText(text) {
  const guarded = FORMULA.test(text) && !HARMLESS.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

const unguard = (cell) => (cell[0] === "'" && FORMULA.test(cell.slice(1)) ? cell.slice(1) : cell);

// An object for each line, by the header's names. A spreadsheet may have changed the separator.
function parseCsv(text) {
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\r\n]*))(${separator}|\r\n?|\n|$)`, "g");
  const lines = [[]];
  for (const [, quoted, plain, end] of text.matchAll(cell)) {
    lines.at(-1).push(unguard(quoted?.replaceAll('""', '"') ?? plain));
    if (end !== separator) lines.push([]);
  }
  const [header = [], ...body] = lines.filter((line) => line.some(Boolean));
  const names = header.map((name) => name.trim().toLowerCase());
  const record = (line) => Object.fromEntries(names.map((name, at) => [name, line[at] ?? ""]));
  return { names, records: body.map(record) };
}

function download(name, text) {
  // Excel needs the byte-order mark to see UTF-8, but it trips plain readers.
  const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : "";
  const href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
  html("a", { href, download: name }).click();
}
