// What the audit says of each example. An example is a position in the lists of page.examples.
// A label is text, as the file of decisions spells it.

const { examples, classes, labels } = page;
const [REVIEW, LIKELY] = [1, 2];
const FINGERPRINT_LETTERS = 13;

const everyone = range(examples.row.length);
const idOf = (example) => labelling.idOf(example);
const exampleWithId = lazy(() => new Map(everyone.map((example) => [idOf(example), example])));
const fingerprintOf = (example) =>
  page.fingerprints.slice(example * FINGERPRINT_LETTERS, (example + 1) * FINGERPRINT_LETTERS);

// The label before any review, in this round or an earlier one.
const givenOf = (example) => labels[examples.given[example]];
const suggestedOf = (example) => labels[examples.suggested[example]];
const hasSuggestion = (example) => examples.suggested[example] !== examples.given[example];
const noClass = new Set(page.noClass);

// A spreadsheet writes True as TRUE, 1.0 as 1, and perhaps 0.5 as 0,5.
function positionAmong(spellings, cell) {
  if (spellings.includes(cell)) return spellings.indexOf(cell);
  const plain = (text) => text.trim().toLowerCase();
  const number = (text) => (text.trim() ? Number(text.replace(",", ".")) : NaN);
  const alike = range(spellings.length).filter(
    (at) => plain(spellings[at]) === plain(cell) || number(spellings[at]) === number(cell),
  );
  return alike.length === 1 ? alike[0] : undefined;
}
