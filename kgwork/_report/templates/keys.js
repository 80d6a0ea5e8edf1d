// The keyboard.

let justDecided = null; // the place that a key has decided, and moved on from
let justCommented = null; // an item

const isDone = (item) => item.rows.every((row) => stateOf(row) !== "undecided") || isChosen(openRows(item), APPROVED);

// A key never decides what is out of sight: it brings it into view first.
const onCurrentCard = (work) => () => {
  const item = shown[current];
  if (!item || data.closed) return;
  return isInSight(cardOf(item)) ? work(item) : moveTo(current);
};

const decideCurrent = (decision) => onCurrentCard(async (item) => {
  const place = current;
  if (item === justCommented && isDone(item) && decision !== UNDECIDED) return moveTo(place + 1); // left by Tab or a click
  if (decision === APPROVED && openRows(item).length && !toApprove(openRows(item)).length) return say(TICK_FIRST);
  decide(openRows(item), decision);
  await moveTo(place + (decision === UNDECIDED ? 0 : 1));
  justDecided = place;
});

const decideListed = (decision) => () => {
  if (data.closed) return;
  return isInSight(byId("review")) ? decideInBulk(decision) : reveal(byId("review"));
};

const KEYS = {
  j: () => moveTo(Math.min(current + 1, shown.length - 1)),
  k: () => moveTo(current - 1),
  n: () => turnPage(1),
  p: () => turnPage(-1),
  a: decideCurrent(APPROVED),
  r: decideCurrent(REJECTED),
  u: decideCurrent(UNDECIDED),
  A: decideListed(APPROVED_IN_BULK),
  R: decideListed(REJECTED_IN_BULK),
  U: decideListed(UNDECIDED),
  s: onCurrentCard((item) => item.rows[0].pair && chooseNextSurvivor(item)),
  z: () => {
    const items = new Set(takeBack()?.map((row) => row.item));
    const place = items.size === 1 ? shown.indexOf([...items][0]) : -1;
    return place >= 0 && moveTo(place);
  },
  c: async () => {
    await moveTo(justDecided ?? Math.min(current, shown.length - 1));
    if (shown.length) editComment(shown[current]);
  },
  d: () => {
    if (data.closed) return;
    byId("download").focus();
    handIn();
  },
  "/": () => {
    byId("search").focus();
    byId("search").select();
  },
};

// After a comment on a card that is decided, the next key is meant for the next card.
function leaveField(field) {
  field.blur();
  return moveTo(current + Number(field.matches(".comment") && isDone(shown[current])));
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const field = event.target;
  if (field.matches("input:not([type=radio], [type=checkbox]), select, textarea")) {
    const leaves = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey && field.matches("#search, .comment"));
    if (!leaves) return;
    event.preventDefault();
    return inTurn(() => leaveField(field));
  }
  const key = event.key.toLowerCase(); // whatever Caps Lock says
  const action = (event.shiftKey && KEYS[key.toUpperCase()]) || KEYS[key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || "jknp".includes(key)) inTurn(action); // a key that is held down decides once
}

// The browser counts what is behind the bar as in sight. A click scrolls nothing, or it would miss.
function onFocus({ target }) {
  if (target.matches(":focus-visible") && target.closest("#review") && !target.closest("#hand-in")) reveal(target);
}
