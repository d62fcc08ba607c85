// Which classes the suspects lie between, as a table of a few and, if there are more, a map of all.
// Each count is the length of the list that a click on it opens.

const TABLE_CLASSES = 20;
const MAP_CELLS = 250;
const LISTED_PAIRS = 10;
const LETTER_WIDTH = 8;

const { names } = labelling;
const keyOf = (given, suggested) => given * names.length + suggested;
const suspectsByPair = grouped(suspects().filter(hasSuggestion), (example) => [
  keyOf(labelling.from(example)[0], labelling.to(example)[0]),
]);
const countOf = (given, suggested) => suspectsByPair.get(keyOf(given, suggested))?.length ?? 0;
const mistakes = [...suspectsByPair].map(([key, all]) => [Math.floor(key / names.length), key % names.length, all.length]);
mistakes.sort((a, b) => b[2] - a[2]);

// The shares are of tags, where the table is of their types.
const shares = new Map(page.words ? [] : page.confusion.map(([truth, given, share]) => [keyOf(given, truth), share]));
const heatOf = (total) => total / Math.max(mistakes[0]?.[2] ?? 0, 5);

function pairInWords(given, suggested) {
  const verb = countOf(given, suggested) === 1 ? "looks" : "look";
  if (given === suggested) return `labelled “${names[given]}” ${verb} longer or shorter`;
  return `labelled “${names[given]}” ${verb} like “${names[suggested]}”`;
}

function describe(given, suggested) {
  const share = shares.get(keyOf(given, suggested));
  const estimate = share ? `. An estimated ${percent(share)} of all true “${names[suggested]}” got that label.` : "";
  return `${count(countOf(given, suggested))} ${pairInWords(given, suggested)}${estimate}`;
}

const showSuspects = (given, suggested) => goTo("suspects", { given, suggested });

function heatCell(given, suggested) {
  const total = countOf(given, suggested);
  if (!total) return html("td", { class: given === suggested ? "diagonal" : "none" });
  const attributes = {
    title: describe(given, suggested),
    class: heatOf(total) > 0.7 ? "hot" : undefined,
    style: `--heat: ${percent(0.08 + 0.92 * heatOf(total))}`,
    onclick: () => showSuspects(given, suggested),
  };
  return html("td", attributes, count(total));
}

function drawTable(title, shown) {
  const header = (label, scope) =>
    html("th", { scope, title: names[label] }, html("span", {}, names[label]));
  const row = (given) =>
    html("tr", {}, header(given, "row"), ...shown.map((suggested) => heatCell(given, suggested)));
  const top = html("tr", {}, html("td", { class: "axes" }, "Labelled ↓"), ...shown.map((label) => header(label, "col")));
  const above = html("tr", {}, html("td", {}), html("td", { class: "axes", colspan: shown.length }, "Looks like →"));
  $("heat-title").textContent = title;
  const cell = Math.max(28, Math.min(80, 480 / shown.length));
  const longest = Math.max(...shown.map((label) => names[label].length));
  $("heat").classList.toggle("long-names", longest * LETTER_WIDTH > cell);
  $("heat").style.setProperty("--cell", `${cell}px`);
  $("heat").replaceChildren(html("thead", {}, above, top), html("tbody", {}, ...shown.map(row)));
}

// The classes of the first pairs, as many as the table holds.
function classesOf(pairs, first = []) {
  const found = new Set(first);
  for (const [given, suggested] of pairs) {
    if (found.size >= TABLE_CLASSES) break;
    found.add(given).add(suggested);
  }
  return [...found].slice(0, TABLE_CLASSES);
}

function drawMap() {
  // Past MAP_CELLS classes a pixel is the largest of a block, so that none is lost to scaling.
  const block = Math.ceil(names.length / MAP_CELLS);
  const side = Math.ceil(names.length / block);
  const largest = new Map();
  for (const pair of mistakes) {
    const pixel = Math.floor(pair[0] / block) * side + Math.floor(pair[1] / block);
    if (!largest.has(pixel)) largest.set(pixel, pair);
  }
  const canvas = $("overview-map");
  canvas.width = canvas.height = side;
  const paint = () => {
    const context = canvas.getContext("2d");
    context.clearRect(0, 0, side, side);
    context.fillStyle = getComputedStyle(canvas).color;
    for (const [pixel, [, , total]] of largest) {
      context.globalAlpha = 0.25 + 0.75 * heatOf(total);
      context.fillRect(pixel % side, Math.floor(pixel / side), 1, 1);
    }
  };
  const pairAt = ({ offsetX, offsetY }) => {
    const [row, column] = [offsetY, offsetX].map((offset) =>
      Math.max(0, Math.min(side - 1, Math.floor((offset * side) / canvas.clientWidth))),
    );
    return largest.get(row * side + column) ?? [row * block, column * block];
  };
  canvas.onpointermove = (event) => ($("overview-cell").textContent = describe(...pairAt(event)));
  canvas.onclick = (event) => {
    const [label] = pairAt(event);
    const involved = mistakes.filter(([given, suggested]) => given === label || suggested === label);
    const title = `“${names[label]}” and the classes most confused with it`;
    drawTable(title, classesOf(involved, [label]));
    $("heat").scrollIntoView({ block: "nearest" });
  };
  $("overview").hidden = false;
  matchMedia("(prefers-color-scheme: dark)").onchange = paint;
  paint();
}

function pairItem([given, suggested, total]) {
  const onclick = () => showSuspects(given, suggested);
  return html("li", {}, html("button", { onclick }, html("b", {}, count(total)), html("span", {}, pairInWords(given, suggested))));
}

if (names.length <= TABLE_CLASSES) {
  drawTable("All classes", range(names.length));
} else if (mistakes.length) {
  const shown = classesOf(mistakes);
  drawTable(`${shown.length} of ${count(names.length)} classes, most confused first`, shown);
  drawMap();
}
$("pairs").append(...mistakes.slice(0, LISTED_PAIRS).map(pairItem));
$("confusion").hidden = $("to-confusion").hidden = !mistakes.length;
