// The pictures and cells of the examples, and of the test examples that copy them.

const CELLS_ON_A_CARD = 36;
const LETTERS_ON_A_CARD = 1200;

function previewsOf(split, idAt) {
  const { pictured, across, originals, written, columns, prose, rowsInAChunk } = page.previews[split];
  const sheets = [];
  const chunks = [];

  // A sheet is decoded only when one of its pictures is first shown.
  const sheet = (number) =>
    (sheets[number] ??= new Promise((resolve) => {
      const image = new Image();
      image.onload = () => resolve(image);
      image.src = `data:image/webp;base64,${$(`${split}-sheet-${number}`).textContent}`;
    }));

  function embedded(example) {
    if (example >= pictured) return html("span", { class: "picture missing" }, "No picture");
    const label = `The picture with id ${idAt(example)}`;
    const canvas = html("canvas", { class: "picture", role: "img", "aria-label": label });
    const place = example % across ** 2;
    sheet(Math.floor(example / across ** 2)).then((image) => {
      const [width, height] = [image.width / across, image.height / across];
      const [left, top] = [(place % across) * width, Math.floor(place / across) * height];
      Object.assign(canvas, { width, height }).getContext("2d").drawImage(image, -left, -top);
    });
    return canvas;
  }

  // The original file takes the place of the page's small copy, if it is still where it was.
  function picture(example, wantsOriginal) {
    const node = embedded(example);
    if (originals && (wantsOriginal || example >= pictured)) {
      const onload = ({ target }) => node.replaceWith(target);
      html("img", { class: "picture", alt: idAt(example), onload, src: originals[example] });
    }
    return node;
  }

  function values(example) {
    if (example >= written) return undefined;
    const number = Math.floor(example / rowsInAChunk);
    chunks[number] ??= JSON.parse($(`${split}-chunk-${number}`).textContent);
    return chunks[number][example % rowsInAChunk];
  }

  // A row's cells, its free text first. `isCut` says that a card had no room for all of them.
  function cells(example, isWhole) {
    const row = values(example);
    if (!row) return { node: html("p", { class: "muted" }, "This page has no room for its values.") };
    const [most, longest] = isWhole ? [Infinity, Infinity] : [CELLS_ON_A_CARD, LETTERS_ON_A_CARD];
    const order = range(row.length).sort((a, b) => (b === prose) - (a === prose));
    const cell = (column) =>
      html(
        "div",
        { class: column === prose ? "prose" : undefined },
        html("dt", { hidden: row.length === 1 ? "" : undefined }, columns[column]),
        html("dd", {}, shorten(row[column], longest) || "–"),
      );
    return {
      node: html("dl", { class: "cells" }, ...order.slice(0, most).map(cell)),
      isCut: row.length > most || row.some((value) => value.length > longest),
    };
  }

  const text = (example) => (prose === null ? undefined : values(example)?.[prose]);
  return { hasPictures: pictured > 0, columns, prose, picture, values, cells, text };
}

const train = previewsOf("train", idOf);
const test = previewsOf("test", (example) => page.testIds[example]);
const removedEarlier = previewsOf("removed", (place) => idOf(page.audited + place));

// The previews that hold an example, and its place among them.
const previewOf = (example) => (example < page.audited ? [train, example] : [removedEarlier, example - page.audited]);

function valuesOf(example) {
  const [previews, place] = previewOf(example);
  return previews.values(place);
}
