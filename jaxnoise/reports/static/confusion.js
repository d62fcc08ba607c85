// The confusion as a labelled table of a few classes and, if there are more, a map of them all.

const TABLE_CLASSES = 20;
const MAP_CELLS = 250;
const LISTED_PAIRS = 10;
const LETTER_WIDTH = 8;

const shares = new Map();
for (const [truth, given, share] of page.confusion) shares.set(truth * classes.length + given, share);
const shareOf = (truth, given) => shares.get(truth * classes.length + given) ?? 0;
const mistakes = page.confusion.filter(([truth, given]) => truth !== given);
mistakes.sort((a, b) => b[2] - a[2]);

// The diagonal is left out of the scale, where it would make every mistake look white.
const heatOf = (share) => share / Math.max(mistakes[0]?.[2] ?? 0, 0.05);
const describe = (truth, given) =>
  `${percent(shareOf(truth, given))} of “${classes[truth]}” labelled “${classes[given]}”`;

function showSuspects(truth, given) {
  setFilters({ suggested: truth, given }, "suspects");
  $("review").scrollIntoView();
  moveTo(0);
}

function heatCell(truth, given) {
  const share = shareOf(truth, given);
  const title = describe(truth, given);
  const text = share ? (100 * share).toFixed(share < 0.0995 ? 1 : 0) : "";
  if (truth === given) return html("td", { class: "diagonal", title }, text);
  const attributes = {
    title,
    class: heatOf(share) > 0.7 ? "hot" : undefined,
    style: `--heat: ${percent(heatOf(share))}`,
    onclick: () => showSuspects(truth, given),
  };
  return html("td", attributes, text);
}

function drawTable(title, shown) {
  const header = (label, scope) =>
    html("th", { scope, title: classes[label] }, html("span", {}, classes[label]));
  const row = (truth) =>
    html("tr", {}, header(truth, "row"), ...shown.map((given) => heatCell(truth, given)));
  const top = html("tr", {}, html("td", {}), ...shown.map((label) => header(label, "col")));
  $("heat-title").textContent = title;
  const cell = Math.max(28, Math.min(80, 480 / shown.length));
  const longest = Math.max(...shown.map((label) => classes[label].length));
  $("heat").classList.toggle("long-names", longest * LETTER_WIDTH > cell);
  $("heat").style.setProperty("--cell", `${cell}px`);
  $("heat").replaceChildren(html("thead", {}, top), html("tbody", {}, ...shown.map(row)));
}

// The classes of the first pairs, as many as the table holds.
function classesOf(pairs, first = []) {
  const found = new Set(first);
  for (const [truth, given] of pairs) {
    if (found.size >= TABLE_CLASSES) break;
    found.add(truth).add(given);
  }
  return [...found].slice(0, TABLE_CLASSES);
}

function drawMap() {
  // Past MAP_CELLS classes a pixel is the largest of a block, so that none is lost to scaling.
  const block = Math.ceil(classes.length / MAP_CELLS);
  const side = Math.ceil(classes.length / block);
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
    for (const [pixel, [, , share]] of largest) {
      context.globalAlpha = heatOf(share);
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
    const involved = mistakes.filter(([truth, given]) => truth === label || given === label);
    const title = `“${classes[label]}” and the classes most confused with it`;
    drawTable(title, classesOf(involved, [label]));
    $("heat").scrollIntoView({ block: "nearest" });
  };
  $("overview").hidden = false;
  matchMedia("(prefers-color-scheme: dark)").onchange = paint;
  paint();
}

function pairItem([truth, given, share]) {
  const names = html("span", {}, `${classes[truth]} → ${classes[given]}`);
  const onclick = () => showSuspects(truth, given);
  return html("li", {}, html("button", { onclick }, names, html("b", {}, percent(share))));
}

if (classes.length <= TABLE_CLASSES) {
  drawTable("All classes", range(classes.length));
} else {
  const shown = classesOf([...mistakes, ...page.confusion]);
  drawTable(`${shown.length} of ${count(classes.length)} classes, most confused first`, shown);
  drawMap();
}
$("pairs").append(...mistakes.slice(0, LISTED_PAIRS).map(pairItem));
if (!mistakes.length) $("pairs").append(html("li", { class: "muted" }, "None reaches 0.05%."));
