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
