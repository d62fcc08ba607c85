// The page's scripts are joined into one module, in the order its template lists them.

const $ = (id) => document.getElementById(id);
const page = JSON.parse($("page-data").textContent);

// Strings become text nodes, so no name in the data is ever read as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number) => number.toLocaleString("en-US");
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const range = (length) => Array.from({ length }, (_, index) => index);
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// The value of `make()`, computed when it is first asked for.
function lazy(make) {
  let value;
  return () => (value ??= make());
}

const part = (name, ...children) => html("div", { class: name }, ...children);
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

// A map from each key that `keysOf` gives to the items that have it.
function grouped(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of keysOf(item)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(item);
    }
  }
  return groups;
}

// A node whose children depend on the decisions. `refresh` draws them anew wherever they show.
function live(node, draw) {
  node.classList.add("live");
  return Object.assign(node, { draw });
}

function refresh(root) {
  for (const node of root.querySelectorAll(".live")) {
    const fresh = html("div", {}, ...node.draw());
    if (fresh.innerHTML === node.innerHTML) continue;
    const focused = [...node.querySelectorAll("button")].indexOf(document.activeElement);
    node.replaceChildren(...fresh.childNodes);
    if (focused < 0) continue;
    (node.querySelectorAll("button")[focused] ?? node.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
}
