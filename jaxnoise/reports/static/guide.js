// The first screen's steps and the last section's commands, which follow the review as it goes.

const auditsHeadline = $("headline").textContent;
const commands = [...document.querySelectorAll(".command pre")].map((node) => [node, node.textContent]);

function showGuide() {
  const { answered, skipped, wrong, right } = sample();
  const asked = page.views.spot.length;
  const chosenRows = page.views.next?.length ? page.views.next : [];
  const toReview = [...new Set([...chosenRows, ...suspects()])];
  const reviewed = toReview.filter((example) => stateOf(example) !== "open").length;
  const hasNewAnswers = wrong + right > page.checked;

  $("headline").textContent = (hasNewAnswers && spotEstimate()) || auditsHeadline;
  $("spot-status").textContent =
    `${count(answered.length)} of ${count(asked)} answered${skipped.length ? `, ${count(skipped.length)} skipped` : ""}`;
  $("review-status").textContent = `${count(reviewed)} of ${count(toReview.length)} decided`;
  $("save-status").textContent = isSaved() ? "All saved" : totals().decided ? "Not yet saved" : "Nothing to save yet";
  if ($("sharpen")) $("sharpen").hidden = !hasNewAnswers || wrong + right < FEWEST_ANSWERS;
  $("go-review").value = chosenRows.some((example) => stateOf(example) === "open") ? "next" : "suspects";

  const isMeasured = answered.length === asked || (page.checked >= FEWEST_ANSWERS && !skipped.length);
  const done = [isMeasured, reviewed === toReview.length, isSaved()];
  [...$("steps").children].forEach((node, at) => {
    node.classList.toggle("done", done[at]);
    node.querySelector("button").classList.toggle("primary", at === done.indexOf(false));
  });
  for (const [node, text] of commands) {
    const wanted = savedAs ? text.replaceAll(` ${page.fileName} `, ` ${savedAs.name} `) : text;
    if (node.textContent !== wanted) node.textContent = wanted;
  }
  $("next-step").textContent = [
    `Next, check ${count(asked - answered.length)}${answered.length ? " more" : ""} at random.`,
    `Next, review ${counted(toReview.length - reviewed, "suspect")}.`,
    "Next, save your decisions.",
    "Next, clean the data with the command below.",
  ][[...done, false].indexOf(false)];
  $("stale").hidden = isSaved();
  $("stale-words").textContent = savedAs ? "Your decisions have changed since you saved." : "Your decisions are only in this browser.";
  // Firefox gives each file a store of its own, and the review may have moved to another computer.
  $("from-file").hidden = Boolean(savedAs) || !decidedEarlier().size;
}

for (const button of document.querySelectorAll("[data-go]")) button.onclick = () => goTo(button.value);
$("go-save").onclick = $("finish-save").onclick = () => {
  $("finish").scrollIntoView();
  if (totals().decided) save();
};
for (const button of document.querySelectorAll(".command button")) {
  button.onclick = () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    document.execCommand("copy"); // The newer interface is closed to a page that is served without TLS.
  };
}
