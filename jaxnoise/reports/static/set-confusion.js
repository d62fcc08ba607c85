// For sets: how often each label is missing or extra. A count opens the list of those suspects.

const [havingTag, missingTag, extraTag] = [
  grouped(range(page.audited), labelling.from),
  grouped(suspects(), missingOf),
  grouped(suspects(), extraOf),
].map((lists) => (tag) => lists.get(tag)?.length ?? 0);

function tagRow(tag) {
  const opener = (total, filter) =>
    html("td", {}, total ? html("button", { class: "link", onclick: () => goTo("suspects", { [filter]: tag }) }, count(total)) : "0");
  const [leftOff] = page.confusion[tag] ?? [];
  return html(
    "tr",
    {},
    html("th", { scope: "row" }, classes[tag]),
    html("td", {}, count(havingTag(tag))),
    opener(missingTag(tag), "suggested"),
    opener(extraTag(tag), "extra"),
    html("td", {}, leftOff === undefined ? "" : percent(leftOff, 0)),
  );
}

const troubleOf = (tag) => missingTag(tag) + extraTag(tag);
$("tag-rows").append(...range(classes.length).sort((a, b) => troubleOf(b) - troubleOf(a)).map(tagRow));
