// A tag for each word. Each example is a word, and a card decides the whole span that it is in.
// A sentence's words are consecutive examples, and spans count from its first.

const WORDS_AROUND = 40;
const USES_COUNTED = 200;
const HUES_OF_TYPES = [255, 150, 60, 330, 200, 25, 295, 110];

const { words } = page;
const firstWords = [];
const sentenceOf = new Int32Array(everyone.length);
words.sizes.reduce((first, size, sentence) => {
  firstWords.push(first);
  sentenceOf.fill(sentence, first, first + size);
  return first + size;
}, 0);

const wordsIn = (sentence) => range(words.sizes[sentence]).map((at) => firstWords[sentence] + at);
const fellowsOf = (example) => wordsIn(sentenceOf[example]);
const wordOf = (example) => words.texts[sentenceOf[example]][words.position[example]];
const placeOf = (example) => example - firstWords[sentenceOf[example]];
const spansBy = (read, example) => spansOf(fellowsOf(example).map(read));

const typeOf = (tag) => (!scheme ? tag : splitTag(tag)[0] === OUTSIDE ? null : splitTag(tag)[1]);
const types = [...new Set([...(scheme ? [null] : []), ...labels.map(typeOf)])];
const typeName = (type) => (!scheme ? classes[classOf.get(type)] : type === null ? "none" : type || "marked");
const typeOfLabel = labels.map((label) => types.indexOf(typeOf(label)));

// Sentences by their numbers in the data, which are what ids start with.
const sentenceNumbers = (isWanted) =>
  new Set([...entries].filter(([, entry]) => isWanted(entry)).map(([id]) => parseInt(id)));
const removedSentences = untilChanged(() => sentenceNumbers((entry) => entry.kind === "remove"));
const sentenceWithNumber = lazy(() => new Map(words.numbers.map((number, sentence) => [number, sentence])));

// The words that a card is about: its own, and those that share a span with it in any reading.
function stretchOf(example, readings) {
  const own = { start: placeOf(example), stop: placeOf(example) + 1 };
  return closure(own, readings.flatMap((read) => spansBy(read, example)));
}

// The spot check must not give the suggestion away by what it marks.
const readingsHere = () => (isSpotCheck() ? [givenOf, labelOf] : [givenOf, labelOf, suggestedOf]);
const spansWithin = (stretch, read, example) => spansBy(read, example).filter((span) => overlaps(span, stretch));

// Gives the stretch these spans, and decides its words. Any other tag that then has to change for
// the sentence to be valid changes too, but its word stays as decided or undecided as it was.
function marked(example, stretch, spans) {
  const fellows = fellowsOf(example);
  const others = spansBy(labelOf, example).filter((span) => !overlaps(span, stretch));
  const tags = tagsOf([...others, ...spans], fellows.length);
  return fellows.flatMap((word, at) => {
    const { kind, guess } = entryOf(word);
    if (at >= stretch.start && at < stretch.stop) return [[word, labelled(word, tags[at])]];
    if (kind !== "remove" && tags[at] === labelOf(word)) return [];
    if (kind && kind !== "remove") return [[word, { ...labelled(word, tags[at]), guess }]];
    return [[word, { label: tags[at] !== givenOf(word) && tags[at] }]];
  });
}

function asIn(read, example, readings = readingsHere()) {
  const stretch = stretchOf(example, readings);
  return marked(example, stretch, spansWithin(stretch, read, example));
}

// A new span replaces those that it touches. Taking the type off some words leaves the others.
function withSpan(example, chosen, type) {
  const touched = spansWithin(chosen, labelOf, example);
  const rests = touched
    .flatMap((span) => [{ ...span, stop: chosen.start }, { ...span, start: chosen.stop }])
    .filter((span) => span.start < span.stop);
  return marked(example, closure(chosen, touched), type === null ? rests : [{ ...chosen, type }]);
}

// The sentence with its spans as they are now. `wordNode(word, place)` draws each word.
function sentenceNodes(example, wordNode, around = WORDS_AROUND) {
  const [fellows, here] = [fellowsOf(example), placeOf(example)];
  const [from, to] = [Math.max(0, here - around), Math.min(fellows.length, here + around + 1)];
  const texts = words.texts[sentenceOf[example]];
  // A word that has no tag is no example, but it is part of the sentence.
  const untagged = (at) => texts.slice(at ? words.position[fellows[at - 1]] + 1 : 0, words.position[fellows[at]]);
  const drawn = (at) => [...untagged(at).map((text) => `${text} `), wordNode(fellows[at], at), " "];
  const spans = spansBy(labelOf, example);
  const nodes = [];
  for (let at = from; at < to; ) {
    const span = spans.find(({ start, stop }) => start <= at && at < stop);
    const stop = Math.min(span?.stop ?? at + 1, to);
    const inside = range(stop - at).flatMap((offset) => drawn(at + offset));
    const style = `--hue: ${HUES_OF_TYPES[types.indexOf(span?.type) % HUES_OF_TYPES.length]}`;
    nodes.push(...(span ? [html("mark", { style }, ...inside, html("small", {}, typeName(span.type))), " "] : inside));
    at = stop;
  }
  return [from ? "… " : "", ...nodes, to < fellows.length ? "…" : untagged(to).join(" ")];
}

// The words are chosen by clicking the first and the last, by dragging, or with the arrow keys.
function editSpan(example, decide, clicked = example) {
  const last = words.sizes[sentenceOf[example]] - 1;
  const [low, high] = [Math.max(0, placeOf(clicked) - WORDS_AROUND), Math.min(last, placeOf(clicked) + WORDS_AROUND)];
  const first = stretchOf(clicked, clicked === example ? readingsHere() : [labelOf]);
  let [anchor, end, awaitsEnd] = [first.start, first.stop - 1, false];
  const chosen = () => ({ start: Math.min(anchor, end), stop: Math.max(anchor, end) + 1 });
  const choose = (at, extending) => {
    end = clamp(at, low, high);
    if (!extending || !scheme) anchor = end;
    drawPicker();
  };
  const placeAt = ({ clientX, clientY }) => document.elementFromPoint(clientX, clientY)?.dataset.place;
  const onpointerdown = (event) => {
    if (placeAt(event) === undefined) return;
    event.preventDefault(); // The search box keeps the focus.
    const extending = awaitsEnd || event.shiftKey;
    awaitsEnd = !extending;
    choose(+placeAt(event), extending);
  };
  const onpointermove = (event) => {
    if (!event.buttons || +(placeAt(event) ?? end) === end) return;
    awaitsEnd = false;
    choose(+placeAt(event), true);
  };
  const wordNode = (word, at) =>
    html("span", { class: "word", "data-place": at, "aria-selected": overlaps(chosen(), { start: at, stop: at + 1 }) }, wordOf(word));
  const sentence = html("p", { class: "sentence", onpointerdown, onpointermove });
  const hint = scheme
    ? "Click the first word and the last, or use ← → and Shift. Then choose the type."
    : "Click a word, or use ← →. Then choose its tag.";
  openPicker({
    title: "Mend the tags",
    names: types.map(typeName),
    heading() {
      sentence.replaceChildren(...sentenceNodes(clicked, wordNode));
      return [sentence, html("p", { class: "muted" }, hint)];
    },
    move: (by, extending) => choose(extending || anchor === end ? end + by : by < 0 ? chosen().start : chosen().stop - 1, extending),
    pick: (position) => decide(withSpan(example, chosen(), types[position])),
  });
}

const wordsWithText = lazy(() => grouped(everyone, (word) => [wordOf(word)]));
const spansInWords = (spans, example) =>
  spans.map(({ start, stop, type }) => `${fellowsOf(example).slice(start, stop).map(wordOf).join(" ")}: ${typeName(type)}`);

Object.assign(labelling, {
  noun: "tag",
  idOf: (example) => `${words.numbers[sentenceOf[example]]}#${words.position[example]}`,
  stateOf: (example) =>
    removedSentences().has(words.numbers[sentenceOf[example]]) ? "remove" : (entryOf(example).kind ?? "open"),
  fellowsOf,
  textOf: wordOf,
  contextOf: (example) => words.texts[sentenceOf[example]].join(" "),

  // One card for each span: that of its first word in the list.
  cardsFor(list) {
    const covered = new Set();
    return list.filter((example) => {
      if (covered.has(example)) return false;
      const { start, stop } = stretchOf(example, [givenOf, suggestedOf]);
      for (const word of fellowsOf(example).slice(start, stop)) covered.add(word);
      return true;
    });
  },

  // However the decisions on a sentence came together, the file gives it valid tags.
  mended: () =>
    [...sentenceNumbers((entry) => entry.label)]
      .filter((number) => !removedSentences().has(number) && sentenceWithNumber().has(number))
      .flatMap((number) => {
        const fellows = wordsIn(sentenceWithNumber().get(number));
        const tags = tagsOf(spansOf(fellows.map(labelOf)), fellows.length);
        return fellows.map((word, at) => {
          const entry = entryOf(word);
          const decision = entry.kind ? labelled(word, tags[at]) : { label: tags[at] !== givenOf(word) && tags[at] };
          return [idOf(word), { ...entry, ...decision }];
        });
      }),

  accept: (example) => asIn(suggestedOf, example, [givenOf, labelOf, suggestedOf]),
  keep: (example) => asIn(givenOf, example),
  confirm: (example) => asIn(labelOf, example),
  remove: (example) => (stateOf(example) === "remove" ? [] : [[example, removed(example)]]),
  clear(example) {
    const removals = fellowsOf(example).filter((word) => entryOf(word).kind === "remove");
    if (removals.length) return removals.map((word) => [word, {}]);
    const { start, stop } = stretchOf(example, readingsHere());
    const isInside = (word) => placeOf(word) >= start && placeOf(word) < stop;
    const inside = fellowsOf(example).filter(isInside).map((word) => [word, {}]);
    return [...asIn(givenOf, example).filter(([word]) => !isInside(word)), ...inside];
  },
  edit: editSpan,

  actionOf(example) {
    const stretch = stretchOf(example, readingsHere());
    const [now, given, suggested] = [labelOf, givenOf, suggestedOf].map((read) =>
      JSON.stringify(spansWithin(stretch, read, example)),
    );
    return now === given ? "keep" : now === suggested ? "accept" : "edit";
  },
  outcomeOf: (example) =>
    labelling.actionOf(example) === "keep" ? "Tags kept" : `Changed to “${labelling.shownName(example, labelOf)}”`,

  names: types.map(typeName),
  from: (example) => [typeOfLabel[examples.given[example]]],
  to: (example) => [typeOfLabel[examples.suggested[example]]],
  changesOf(example) {
    const [from, to] = [labelling.from(example), labelling.to(example)].map(([type]) => labelling.names[type]);
    return [from === to ? `${from}, with other ends` : `${from} → ${to}`];
  },
  shownName(example, read) {
    const stretch = stretchOf(example, readingsHere());
    const spans = spansWithin(stretch, read, example);
    const [{ start, stop, type }] = [...spans, { ...stretch, type: null }];
    return start === stretch.start && stop === stretch.stop ? typeName(type) : spansInWords(spans, example).join("; ");
  },

  content(example, isLarge) {
    const draw = () => {
      const { start, stop } = stretchOf(example, readingsHere());
      const wordNode = (word, at) =>
        html("span", { class: at >= start && at < stop ? "word asked" : "word", "data-word": word }, wordOf(word));
      return sentenceNodes(example, wordNode, isLarge ? 10 * WORDS_AROUND : WORDS_AROUND);
    };
    return [live(html("p", { class: "sentence", title: "Click a word to mend its tag" }), draw)];
  },
  evidence(example) {
    const draw = () => {
      const same = wordsWithText().get(wordOf(example));
      const others = same.slice(0, USES_COUNTED).filter((word) => sentenceOf[word] !== sentenceOf[example]);
      const tally = [...grouped(others, (word) => [typeOfLabel[classOf.get(labelOf(word))]])]
        .sort((a, b) => b[1].length - a[1].length)
        .map(([type, all]) => `${labelling.names[type]} ${count(all.length)}×`);
      const where = same.length > USES_COUNTED ? `in ${count(others.length)} of its other uses` : "in other sentences";
      return [`“${wordOf(example)}” ${tally.length ? `${where}: ${tally.join(", ")}` : "is in no other sentence"}`];
    };
    return [live(part("caption"), draw)];
  },
});
