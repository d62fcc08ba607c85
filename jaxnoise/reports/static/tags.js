// The schemes by which tags mark spans of words, as data/words/_tags.py has them.
// A span is { start, stop, type }. Where there is no scheme, each word is a span of its own.

const { scheme } = page.words;
const OUTSIDE = "O";

function splitTag(tag) {
  const [, letter, type = ""] = /^([BIESLU])(?:-(.+))?$/s.exec(tag) ?? [tag, OUTSIDE];
  return [{ L: "E", U: "S" }[letter] ?? letter, type];
}

// As the CoNLL scorer reads them, whether or not they are valid.
function spansOf(tags) {
  if (!scheme) return tags.map((type, start) => ({ start, stop: start + 1, type }));
  const spans = [];
  let isOpen = false;
  tags.map(splitTag).forEach(([letter, type], at) => {
    if ("IE".includes(letter) && isOpen && spans.at(-1).type === type) spans.at(-1).stop = at + 1;
    else if (letter !== OUTSIDE) spans.push({ start: at, stop: at + 1, type });
    isOpen = "BI".includes(letter);
  });
  return spans;
}

function tagsOf(spans, length) {
  const tags = Array(length).fill(OUTSIDE);
  const [last, single] = { BIOES: "ES", BILOU: "LU" }[scheme] ?? [];
  let before;
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const { start, stop, type } = span;
    const letters = Array(stop - start).fill("I");
    if (scheme !== "IOB1" || (before?.stop === start && before.type === type)) letters[0] = "B";
    if (last) letters[letters.length - 1] = letters.length > 1 ? last : single;
    letters.forEach((letter, at) => (tags[start + at] = !scheme ? type : type ? `${letter}-${type}` : letter));
    before = span;
  }
  return tags;
}

const overlaps = (a, b) => a.start < b.stop && b.start < a.stop;

// The least stretch around `stretch` that cuts none of the spans.
function closure(stretch, spans) {
  const cut = spans.find((span) => overlaps(span, stretch) && (span.start < stretch.start || span.stop > stretch.stop));
  if (!cut) return stretch;
  return closure({ start: Math.min(cut.start, stretch.start), stop: Math.max(cut.stop, stretch.stop) }, spans);
}
