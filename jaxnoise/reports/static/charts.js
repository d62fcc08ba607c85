// Line charts by epoch, with a line for each run.

const PLOT = { width: 360, height: 210, left: 46, right: 348, top: 8, bottom: 176 };
const HUES = [260, 45, 155, 330, 95, 205, 295, 15];
const DASHES = ["none", "6 3", "2 3"];

const runColor = (run) => `oklch(var(--lightness) 0.16 ${HUES[run % HUES.length]})`;
const stroke = (run) => ({
  class: "curve",
  style: `stroke: ${runColor(run)}`,
  "stroke-dasharray": DASHES[Math.floor(run / HUES.length) % DASHES.length],
});
const swatch = (run) =>
  svg("svg", { class: "swatch" }, svg("path", { d: "M0 4H22", ...stroke(run) }));

// Round values that cover [low, high].
function ticks(low, high, smallestStep = 0) {
  const rough = Math.max((high - low || Math.abs(high) || 1) / 5, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const last = Math.ceil(high / step - 1e-6);
  const first = Math.min(Math.floor(low / step + 1e-6), last - 1);
  return range(last - first + 1).map((index) => (first + index) * step);
}

function axis(values, from, to, smallestStep) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const marks = ticks(low, high, smallestStep);
  const at = (value) => from + ((to - from) * (value - marks[0])) / (marks.at(-1) - marks[0]);
  return { marks, at };
}

function drawChart(chart, labels, hidden) {
  const lines = chart.lines
    .map((points, run) => ({ points, run }))
    .filter(({ points, run }) => points.length && !hidden.has(run));
  const figure = html("figure", { class: "panel chart" }, html("h3", {}, chart.title));
  if (!lines.length) return figure;

  const all = lines.flatMap((line) => line.points);
  const x = axis(all.map(([epoch]) => epoch), PLOT.left, PLOT.right, 1);
  const y = axis(all.map(([, value]) => value), PLOT.bottom, PLOT.top);
  const short = (value) => +value.toPrecision(4);
  const format = (value) => (chart.percent ? `${short(100 * value)}%` : `${short(value)}`);
  const text = (left, top, anchor, words) =>
    svg("text", { x: left, y: top, "text-anchor": anchor }, words);

  const cursor = svg("path", { class: "cursor" });
  const readout = html("div", { class: "panel readout", hidden: "" });
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": chart.title },
    ...y.marks.flatMap((mark) => [
      svg("path", { class: "grid", d: `M${PLOT.left} ${y.at(mark)}H${PLOT.right}` }),
      text(PLOT.left - 6, y.at(mark) + 4, "end", format(mark)),
    ]),
    ...x.marks.map((mark) => text(x.at(mark), PLOT.bottom + 16, "middle", mark)),
    text((PLOT.left + PLOT.right) / 2, PLOT.height - 3, "middle", "epoch"),
    cursor,
    ...lines.flatMap(({ points, run }) => {
      const places = points.map(([epoch, value]) => [x.at(epoch), y.at(value)]);
      const [cx, cy] = places.at(-1);
      return [
        svg("polyline", { points: places.join(" "), ...stroke(run) }),
        svg("circle", { cx, cy, r: 3, style: `fill: ${runColor(run)}` }),
      ];
    }),
  );

  plot.onpointermove = (event) => {
    const box = plot.getBoundingClientRect();
    const pointer = ((event.clientX - box.left) * PLOT.width) / box.width;
    const distance = ([epoch]) => Math.abs(x.at(epoch) - pointer);
    const [epoch] = all.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    const rows = lines.flatMap(({ points, run }) =>
      points
        .filter((point) => point[0] === epoch)
        .map(([, value]) =>
          html("div", {}, swatch(run), html("b", {}, format(value)), " ", labels[run]),
        ),
    );
    cursor.setAttribute("d", `M${x.at(epoch)} ${PLOT.top}V${PLOT.bottom}`);
    readout.replaceChildren(`Epoch ${epoch}`, ...rows);
    readout.style.cssText = pointer > PLOT.width / 2 ? "left: 16px" : "right: 16px";
    readout.hidden = false;
  };
  plot.onpointerleave = () => {
    cursor.removeAttribute("d");
    readout.hidden = true;
  };
  figure.append(plot, readout);
  return figure;
}

function drawCurves(parent, { labels, charts }) {
  const hidden = new Set();
  const grid = html("div", { class: "charts" });
  const draw = () =>
    grid.replaceChildren(...charts.map((chart) => drawChart(chart, labels, hidden)));
  const toggles = labels.map((label, run) => {
    const onclick = (event) => {
      if (!hidden.delete(run)) hidden.add(run);
      event.currentTarget.setAttribute("aria-pressed", !hidden.has(run));
      draw();
    };
    return html("button", { "aria-pressed": true, onclick }, swatch(run), label);
  });
  if (labels.length > 1) parent.append(html("div", { class: "legend" }, ...toggles));
  parent.append(grid);
  draw();
}
