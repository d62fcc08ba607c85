// The large view: the current card, with all that the page holds of it.

const ZOOMS = [1, 2, 4];

let zoom = 1;
let isGoingBack = false;

function drawLarge() {
  if (!$("large").open) return;
  const example = current();
  if ($("large-card").firstChild?.dataset.example !== `${example}`) {
    $("large-card").replaceChildren(card(example, true));
    setZoom(1);
    currentCard().focus();
  }
  $("large-place").textContent = visited === null ? `${count(position + 1)} of ${count(matching.length)}` : "A similar example";
  $("large-previous").disabled = visited === null && position === 0 && takesKeys();
  $("large-next").disabled = visited === null && position === matching.length - 1;
}

// The point that was clicked, as shares of the picture's sides, stays in the middle.
function setZoom(level, [x, y] = [0.5, 0.5]) {
  zoom = level;
  $("large").style.setProperty("--zoom", zoom);
  $("zoom").textContent = `Zoom ${zoom}×`;
  const frame = $("large-card").querySelector(".zoomed");
  frame?.scrollTo(x * frame.scrollWidth - frame.clientWidth / 2, y * frame.scrollHeight - frame.clientHeight / 2);
}

const nextZoom = (point) => setZoom(ZOOMS[(ZOOMS.indexOf(zoom) + 1) % ZOOMS.length], point);

// The view has an entry in the history while it is open, so that a phone's Back closes it.
function followWithHistory() {
  if (isGoingBack || $("large").open === Boolean(history.state?.large)) return;
  if ($("large").open) history.pushState({ large: true }, "");
  else {
    isGoingBack = true;
    history.back();
  }
}

function openLarge() {
  if (!$("large").open) $("large").showModal();
  followWithHistory();
  showCurrent();
}

function closeLarge() {
  $("large").close();
  if (!$("large-card").firstChild) return;
  $("large-card").replaceChildren();
  if (visited !== null) moveTo(position);
  followWithHistory();
  showCurrent();
}

history.scrollRestoration = "manual";
history.replaceState(null, "");
addEventListener("popstate", () => {
  const wasOurs = isGoingBack;
  isGoingBack = false;
  if (wasOurs) return followWithHistory();
  if (history.state?.large) history.replaceState(null, "");
  $("picker").close();
  closeLarge();
});

$("large").onclose = () => $("large").open || closeLarge();
$("large-close").onclick = closeLarge;
$("zoom").onclick = () => nextZoom();
$("large").addEventListener("click", ({ target, offsetX, offsetY }) => {
  if (target === $("large")) closeLarge();
  else if (target.matches(".zoomed > .picture")) nextZoom([offsetX / target.clientWidth, offsetY / target.clientHeight]);
});
