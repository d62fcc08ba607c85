// One suspect on the screen: its picture or cells, its labels, and the buttons that decide it.

const TIERS = { likely: "Likely", review: "Review", unflagged: "Not flagged" };
const { previews } = page;
const sheets = new Map();

// A sheet is decoded only when one of its pictures is first shown.
function loadSheet(number) {
  if (!sheets.has(number)) {
    const image = new Image();
    const loaded = new Promise((resolve) => (image.onload = () => resolve(image)));
    image.src = $(`sheet-${number}`).textContent;
    sheets.set(number, loaded);
  }
  return sheets.get(number);
}

function picture(suspect) {
  if (suspect >= previews.count) return html("div", { class: "picture muted" }, "No picture");
  const { tile, across } = previews;
  const place = suspect % across ** 2;
  const [left, top] = [(place % across) * tile, Math.floor(place / across) * tile];
  const canvas = html("canvas", {
    class: "picture",
    width: tile,
    height: tile,
    role: "img",
    "aria-label": suspects.id[suspect],
  });
  loadSheet(Math.floor(suspect / across ** 2)).then((sheet) =>
    canvas.getContext("2d").drawImage(sheet, left, top, tile, tile, 0, 0, tile, tile),
  );
  return canvas;
}

function cells(suspect) {
  if (suspect >= previews.count) return html("div", { class: "cells muted" }, "No values");
  const cell = (value, column) =>
    html("div", {}, html("dt", {}, previews.columns[column]), html("dd", {}, value));
  return html("dl", { class: "cells" }, ...previews.cells[suspect].map(cell));
}

function head(suspect) {
  const [id, tier] = [suspects.id[suspect], suspects.tier[suspect]];
  const dot = html("span", { class: `dot ${tier}` });
  return html(
    "div",
    { class: "head" },
    html("span", { title: "Tier and score" }, dot, `${TIERS[tier]} · ${suspects.score[suspect]}`),
    html("span", { class: "id", title: id }, html("bdi", {}, id)),
  );
}

function card(suspect) {
  const node = html(
    "article",
    { class: "panel card", tabindex: -1, "data-suspect": suspect },
    head(suspect),
    previews.tile ? picture(suspect) : cells(suspect),
    html("dl", { class: "labels" }),
    html(
      "div",
      { class: "choice" },
      html("button", { value: "accepted", title: "Take the suggested label (A)" }, "Accept"),
      html("button", { value: "rejected", title: "Keep the given label (R)" }, "Reject"),
      html("button", { value: "other", title: "Choose another class (C)" }, "Other"),
    ),
  );
  node.querySelector("[value=accepted]").disabled = !hasSuggestion(suspect);
  return node;
}

const hasSuggestion = (suspect) => suspects.suggested[suspect] !== suspects.given[suspect];

function showDecision(node) {
  const suspect = +node.dataset.suspect;
  const state = stateOf(suspect);
  const line = (name, label, dropped) => {
    const value = html("dd", { class: dropped ? "dropped" : undefined }, classes[label]);
    return html("div", {}, html("dt", {}, name), value);
  };
  const given = line("Given", suspects.given[suspect], isChanged(suspect));
  const overruled = state === "rejected" && hasSuggestion(suspect);
  const proposed =
    state === "other"
      ? line("Chosen", choiceOf(suspect), false)
      : line("Suggested", suspects.suggested[suspect], overruled);
  node.dataset.state = state;
  node.querySelector(".labels").replaceChildren(given, proposed);
  for (const button of node.querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button.value === state);
  }
}
