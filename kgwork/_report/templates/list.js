// The list: its search, filters and pages, and the card that the keys act on.
// An item is what one card decides: one repair, the merges of one group of duplicates, or the steps of a forget.

const PAGE_SIZE = 50; // repairs, or a few more where a group ends later
const SORTS = {
  "": (a, b) => isWhole(b) - isWhole(a) || (b.kind === "cut") - (a.kind === "cut") || (b.kind === "edit") - (a.kind === "edit")
    || (b.kind === "retract") - (a.kind === "retract"),
  name: (a, b) => collator.compare(a.subject, b.subject),
  kind: (a, b) => collator.compare(a.kind, b.kind) || collator.compare(a.subject, b.subject),
  size: (a, b) => b.size - a.size,
  score: (a, b) => (b.score ?? -1) - (a.score ?? -1),
};
const PARTS = {
  doubtful: (row) => row.doubtful,
  confident: (row) => !row.doubtful,
};
const collator = new Intl.Collator(undefined, { numeric: true });
const openedPieces = [];

let rows = [];
let listed = []; // the rows that passed the filter when it was set. One that is decided since stays in its place.
let shown = []; // their items, on all pages
let pageStarts = []; // places in `shown`
let current = 0; // the place in `shown` that the keys act on. After the last card, it is past the end.
let drawnPage = -1;
// The filter and the pages unpack details, so each change waits for the one before it.
let queue = Promise.resolve();
const inTurn = (work) => (queue = queue.then(work).catch((error) => say(`This page failed: ${error}`)));

const pieceAt = (piece) => (openedPieces[piece] ??= unpack(data.details[piece]));
const detailsOf = async (row) => (await pieceAt(Math.floor((row.id - 1) / data.piece)))[(row.id - 1) % data.piece];
const itemsOn = (page) => shown.slice(pageStarts[page] ?? 0, pageStarts[page + 1]);
const cardOf = (item) => byId(item.id);

function gatherItems() {
  const groups = new Map();
  const forget = { id: "forget", rows: rows.filter(isWhole) };
  for (const step of forget.rows) step.item = forget;
  for (const row of rows.filter((other) => !other.item)) {
    row.item = groups.get(row.group) ?? { id: `repair-${row.id}`, rows: [] };
    if (row.item.rows.push(row) > 1) row.item.id = `group-${row.group}`;
    if (row.pair) groups.set(row.group, row.item);
  }
}

// Search

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const textsIn = (value) =>
  typeof value === "string" ? value : value && typeof value === "object" ? Object.values(value).map(textsIn).join("\n") : "";

async function prepareSearch() {
  const details = (await Promise.all(data.details.map((_, piece) => pieceAt(piece)))).flat();
  rows.forEach((row, place) => {
    const { elements = [], ...others } = details[place];
    const values = elements.map((each) => [each.name, each.properties]);
    row.text = folded(textsIn([row.subject, row.reason, row.notes, row.why, row.decided, values, others]));
  });
}

function matcher(query) {
  // The page shows the first twelve digits of a long hash.
  const words = folded(query).replace(/\b([0-9a-f]{12})[0-9a-f]{28,}\b/g, "$1").split(/\s+/).filter(Boolean);
  return (row) => words.every((word) => row.text.includes(word) || folded(ownComment(row)).includes(word));
}

// Filters

function decisionTest() {
  const decision = byId("decision").value;
  if (decision === "needed by the forget") {
    const missing = missingFromForget(rows);
    return (row) => missing.has(row.id);
  }
  const special = {
    "": () => true,
    "with a warning": (row) => row.notes,
    "with a comment": (row) => row.commented || ownComment(row).trim(),
  };
  return special[decision] ?? ((row) => stateOf(row) === decision);
}

// What a bulk decision acts on. Under "undecided", that is not what has been decided meanwhile.
const stillListed = () => withWholeForget(listed.filter(decisionTest())).filter((row) => !isSettled(row));

async function filter() {
  const query = byId("search").value.trim();
  const [kind, part] = byId("kind").value.split(" ");
  if (query && rows[0].text === undefined) await prepareSearch();
  const hasKind = (row) => !kind || (row.kind === kind && (!part || PARTS[part](row)));
  listed = rows.filter(hasKind).filter(decisionTest()).filter(matcher(query)).sort(SORTS[byId("sort").value]);
  shown = [...new Set(listed.map((row) => row.item))];
  pageStarts = [];
  let onPage = PAGE_SIZE;
  shown.forEach((item, place) => {
    if (onPage >= PAGE_SIZE) [onPage, pageStarts[pageStarts.length]] = [0, place];
    onPage += asDecisions(item.rows).length;
  });
  drawnPage = -1;
  await moveTo(0, false);
}

function filterBy(decision) {
  byId("search").value = byId("kind").value = "";
  byId("decision").value = decision;
  return filter();
}

// Moving about

// The bar at the bottom covers the window from here down.
const edgeOfSight = () => innerHeight - (getComputedStyle(byId("hand-in")).position === "sticky" ? byId("hand-in").offsetHeight + 8 : 0);

// Scrolls as little as it takes. Of what is too tall for the window, it shows the top.
function reveal(element) {
  const { top, bottom } = element.getBoundingClientRect();
  const margin = 10;
  scrollBy(0, Math.min(top - margin, Math.max(bottom + margin - edgeOfSight(), 0)));
}

function isInSight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 40 && top < edgeOfSight() - 40;
}

async function moveTo(place, focus = true) {
  justDecided = justCommented = null;
  current = Math.max(Math.min(place, shown.length), 0);
  const page = Math.max(pageStarts.findLastIndex((first) => first <= current), 0);
  if (page !== drawnPage) {
    const details = await Promise.all(itemsOn(page).map((item) => Promise.all(asDecisions(item.rows).map(detailsOf))));
    const cards = itemsOn(page).map((item, at) => card(item, details[at], pageStarts[page] + at));
    byId("cards").replaceChildren(...(cards.length ? cards : [html("p", { class: "card quiet" }, "No repair matches.")]));
    drawnPage = page;
  }
  refresh();
  if (!focus || !shown.length) return;
  if (current === shown.length) return byId("download").focus();
  cardOf(shown[current]).focus({ preventScroll: true });
  reveal(cardOf(shown[current]));
}

const turnPage = (step) => drawnPage + step in pageStarts && moveTo(pageStarts[drawnPage + step]);

function redraw() {
  drawnPage = -1;
  return moveTo(current, false);
}

async function showRepair(id) {
  const row = rows[id - 1];
  if (!row) return;
  if (!shown.includes(row.item)) await filterBy("");
  await moveTo(shown.indexOf(row.item));
}

function refreshPager() {
  const pages = pageStarts.length;
  byId("shown").textContent = `${number(asDecisions(listed).length)} of ${counted(asDecisions(rows).length, "repair")}${pages > 1 ? `, on ${number(pages)} pages` : ""}`;
  byId("pager").hidden = pages < 2;
  byId("page").textContent = `Page ${number(drawnPage + 1)} of ${number(pages)}`;
  byId("previous").disabled = drawnPage === 0;
  byId("next").disabled = drawnPage >= pages - 1;
}
