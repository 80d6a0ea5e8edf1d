// The list of repairs: filters, pages, buttons and keys.

const PAGE_SIZE = 50;
const SORTS = {
  "": (a, b) => (b.kind === "cut") - (a.kind === "cut") || (b.kind === "edit") - (a.kind === "edit"),
  name: (a, b) => collator.compare(a.subject, b.subject),
  kind: (a, b) => collator.compare(a.kind, b.kind) || collator.compare(a.subject, b.subject),
  size: (a, b) => b.size - a.size,
  score: (a, b) => (b.score ?? -1) - (a.score ?? -1),
};
const PARTS = {
  removes: (row) => row.removes,
  trims: (row) => !row.removes,
  doubtful: (row) => row.doubtful,
  confident: (row) => !row.doubtful,
};
const collator = new Intl.Collator(undefined, { numeric: true });
const openedPieces = [];

let rows = [];
let shown = []; // what the filter shows, on all its pages
let current = 0; // the place in `shown` that the keys act on
let justDecided = null; // the place that a key has decided, and moved on from
let drawnPage = -1;
// The filter and the pages unpack details, so each change waits for the one before it.
let queue = Promise.resolve();
const inTurn = (work) => (queue = queue.then(work).catch((error) => say(`This page failed: ${error}`)));

const pieceAt = (piece) => (openedPieces[piece] ??= unpack(data.details[piece]));
const detailsOf = async (row) => (await pieceAt(Math.floor((row.id - 1) / data.piece)))[(row.id - 1) % data.piece];
const cardOf = (row) => byId(`repair-${row.id}`);
const say = (...parts) => byId("message").replaceChildren(...parts.filter(Boolean));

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

// The list

async function filter() {
  const [query, decision] = [byId("search").value.trim(), byId("decision").value];
  const [kind, part] = byId("kind").value.split(" ");
  if (query && rows[0].text === undefined) await prepareSearch();
  const matches = matcher(query);
  const missing = missingFromForget(rows);
  const decided = { "": () => true, "with a warning": (row) => row.notes, "needed by the forget": (row) => missing.has(row.id) };
  const hasDecision = decided[decision] ?? ((row) => stateOf(row) === decision);
  const hasKind = (row) => !kind || (row.kind === kind && (!part || PARTS[part](row)));
  shown = rows.filter((row) => hasKind(row) && hasDecision(row) && matches(row));
  shown.sort(SORTS[byId("sort").value]);
  drawnPage = -1;
  await moveTo(0, false);
}

async function moveTo(place, focus = true) {
  justDecided = null;
  current = Math.max(Math.min(place, shown.length - 1), 0);
  const page = Math.floor(current / PAGE_SIZE);
  if (page !== drawnPage) {
    const onPage = shown.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
    const details = await Promise.all(onPage.map(detailsOf));
    const cards = onPage.map((row, at) => card(row, details[at], page * PAGE_SIZE + at));
    byId("cards").replaceChildren(...(cards.length ? cards : [html("p", { class: "card quiet" }, "No repair matches.")]));
    drawnPage = page;
  }
  refresh();
  if (focus && shown.length) {
    cardOf(shown[current]).focus({ preventScroll: true });
    cardOf(shown[current]).scrollIntoView({ block: "nearest" });
  }
}

function card(row, details, place) {
  const toggle = (mark) => () => decide(row, (mark === APPROVED ? approvesIt(row) : rejects(ownMark(row))) ? UNDECIDED : mark);
  const comment = html("input", { class: "comment", placeholder: "Comment", "aria-label": "Comment", maxlength: 2000, value: ownComment(row) });
  comment.hidden = !ownComment(row);
  comment.oninput = () => {
    row.comment = comment.value;
    save();
  };
  const choices = html("div", { class: "controls choices" },
    html("button", { class: "approve", onclick: toggle(APPROVED) }, "Approve"),
    html("button", { class: "reject", onclick: toggle(REJECTED) }, "Reject"),
    html("button", { onclick: () => editComment(row) }, "Comment"));
  const title = html("div", { class: "title" },
    html("span", { class: "quiet" }, `${row.id}`),
    html("span", { class: `badge ${data.kinds[row.kind].effect}` }, row.kind),
    html("strong", {}, row.subject),
    row.score !== undefined && html("span", { class: "badge" }, `${Math.round(row.score)}, ${row.doubtful ? "to review" : "confident"}`),
    html("span", { class: "state" }),
    !isSettled(row) && choices);
  const article = html("article", { id: `repair-${row.id}`, tabindex: -1 },
    title,
    html("p", { class: "warning unmet" }),
    repairBody(row, details),
    !isSettled(row) && comment);
  article.addEventListener("focusin", () => {
    [current, justDecided] = [place, null];
    refreshCards();
  });
  return article;
}

function refreshCards() {
  const showSurvivor = survivorShower(rows);
  for (const row of shown.slice(drawnPage * PAGE_SIZE, (drawnPage + 1) * PAGE_SIZE)) {
    const [article, state] = [cardOf(row), stateOf(row)];
    const style = state.replace(" ", "-");
    article.className = `card ${style}${row === shown[current] ? " current" : ""}`;
    Object.assign(article.querySelector(".state"), { className: `state badge ${style}`, textContent: state });
    article.querySelector(".approve")?.setAttribute("aria-pressed", approvesIt(row));
    article.querySelector(".reject")?.setAttribute("aria-pressed", rejects(ownMark(row)));
    if (row.pair) showSurvivor(row, article);
    const unmet = state === "approved" ? unmetNeeds(row, rows) : [];
    const warning = `It will be skipped unless repair ${unmet[0]} is approved too.`;
    Object.assign(article.querySelector(".unmet"), { hidden: !unmet.length, textContent: unmet.length ? warning : "" });
  }
}

function refresh() {
  refreshCards();
  const pages = Math.ceil(shown.length / PAGE_SIZE);
  const open = shown.filter((row) => !isSettled(row)).length;
  const approvable = shown.filter((row) => !isSettled(row) && !keepsRejection(row) && !needsAPerson(row)).length;
  byId("shown").textContent = `${number(shown.length)} of ${counted(rows.length, "repair")}${pages > 1 ? `, on ${number(pages)} pages` : ""}`;
  byId("approve-shown").textContent = `Approve all ${number(approvable)}`;
  byId("reject-shown").textContent = `Reject all ${number(open)}`;
  byId("approve-shown").disabled = !approvable;
  byId("reject-shown").disabled = byId("clear-shown").disabled = !open;
  byId("pager").hidden = pages < 2;
  byId("page").textContent = `Page ${number(drawnPage + 1)} of ${number(pages)}`;
  byId("previous").disabled = drawnPage === 0;
  byId("next").disabled = drawnPage >= pages - 1;
  const tally = { approved: 0, rejected: 0, undecided: 0 };
  for (const state of rows.filter((row) => !isSettled(row)).map(stateOf)) tally[state] = (tally[state] ?? 0) + 1;
  const counts = Object.entries(tally).map(([state, count]) => `${number(count)} ${state}`).join(" · ");
  byId("tally").textContent = (rows.some(isSettled) ? "Of those not yet applied: " : "") + counts;
}

async function showRepair(id) {
  const row = rows[id - 1];
  if (!row) return;
  if (!shown.includes(row)) await filterBy("");
  await moveTo(shown.indexOf(row));
}

function filterBy(decision) {
  byId("search").value = byId("kind").value = "";
  byId("decision").value = decision;
  return filter();
}

// Deciding

// An approval that is shown as text must not outlast the decisions in it.
function withdrawText() {
  if (byId("message").querySelector("textarea")) say();
}

function save() {
  withdrawText();
  if (!saveDecisions(rows, byId("reviewer").value)) {
    say("This browser will not keep your decisions. Download the approval before you leave or reload.");
  }
}

function decide(row, mark) {
  if (!row || isSettled(row)) return;
  row.mark = mark;
  say();
  save();
  refresh();
}

// Without a side, it is the one that does not survive now.
function swap(row, side) {
  if (!row?.pair || isSettled(row)) return;
  chooseSurvivor(rows, row, row.pair[side ?? Number(survivorFinder(rows, isMade)(row) === row.pair[0])]);
  save();
  refresh();
}

function decideShown(mark) {
  const [before, own] = [rows.map((row) => row.mark), rows.map(ownMark)];
  const [kept, doubtful] = markInBulk(shown, mark);
  const changed = rows.filter((row, place) => ownMark(row) !== own[place]).length;
  const takeBack = () => {
    rows.forEach((row, place) => (row.mark = before[place]));
    say();
    save();
    refresh();
  };
  const verb = { [APPROVED_IN_BULK]: "Approved", [REJECTED_IN_BULK]: "Rejected", [UNDECIDED]: "Cleared" }[mark];
  say(
    `${verb} ${counted(changed, "repair")}.`,
    kept > 0 && ` Left as rejected: ${number(kept)}, which you can approve one by one.`,
    doubtful > 0 && ` Left for you to decide one by one: ${counted(doubtful, "repair")}, which kgwork is not confident of.`,
    changed > 0 && html("button", { type: "button", onclick: takeBack }, "Take back"),
  );
  save();
  refresh();
}

function editComment(row) {
  const comment = row && cardOf(row).querySelector(".comment");
  if (!comment) return;
  comment.hidden = false;
  comment.focus();
}

function handIn(event) {
  event.preventDefault();
  const reviewer = tidyName(byId("reviewer").value);
  const missing = missingFromForget(rows).size;
  const isDecided = (row) => ownMark(row) !== UNDECIDED || recordedMark(row) !== UNDECIDED || row.swaps !== Boolean(row.swapped);
  if (!rows.some((row) => !isSettled(row) && isDecided(row))) return say("Approve or reject a repair first.");
  if (missing) {
    const show = html("button", { type: "button", onclick: () => inTurn(() => filterBy("needed by the forget")) }, "Show them");
    return say(`A forget is approved whole. Approve ${counted(missing, "more repair")}, or none of its steps.`, show);
  }
  if (!reviewer) {
    byId("reviewer").focus();
    return say("Enter your name first.");
  }
  const waiting = rows.filter((row) => stateOf(row) === "approved" && unmetNeeds(row, rows).length).length;
  say(
    ...handOver(approvalFile(rows, reviewer)),
    rows.some((row) => isWhole(row) && stateOf(row) === "rejected") && " One rejected step rejects the whole forget.",
    waiting > 0 && ` Apply will skip ${counted(waiting, "approved repair")}: a repair that is needed first is not approved.`,
  );
}

// Keys

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input:not([type=radio]), select, textarea")) {
    const leaves = event.key === "Escape" || (event.key === "Enter" && event.target.matches("#search, .comment"));
    if (!leaves) return;
    event.preventDefault();
    event.target.blur();
    return inTurn(() => moveTo(current));
  }
  const key = event.key.toLowerCase();
  const mark = (one, all) => async () => {
    if (data.closed) return;
    if (event.shiftKey) return decideShown(all);
    // A key never decides a repair that is out of sight: it brings it into view first.
    const { top, bottom } = cardOf(shown[current] ?? {})?.getBoundingClientRect() ?? {};
    if (bottom < 0 || top > innerHeight) return moveTo(current);
    const place = current;
    decide(shown[place], one);
    await moveTo(place + (one === UNDECIDED ? 0 : 1));
    justDecided = place;
  };
  const action = {
    j: () => moveTo(current + 1),
    k: () => moveTo(current - 1),
    n: () => turnPage(1),
    p: () => turnPage(-1),
    a: mark(APPROVED, APPROVED_IN_BULK),
    r: mark(REJECTED, REJECTED_IN_BULK),
    u: mark(UNDECIDED, UNDECIDED),
    s: () => swap(shown[current]),
    c: async () => {
      await moveTo(justDecided ?? current);
      editComment(shown[current]);
    },
    "/": () => byId("search").select(),
  }[key];
  if (!action) return;
  event.preventDefault();
  inTurn(action);
}

function redraw() {
  drawnPage = -1;
  return moveTo(current, false);
}

const turnPage = (step) => moveTo((drawnPage + step) * PAGE_SIZE);

async function start() {
  rows = (await Promise.all(data.rows.map(unpack))).flat();
  byId("reviewer").value = loadDecisions(rows);
  const open = rows.every(isSettled) ? [] : ["undecided", "approved", "rejected"];
  const others = [rows.some((row) => row.notes) && "with a warning", open.length && rows.some((row) => isWhole(row)) && "needed by the forget"];
  const decisions = new Set([...open, ...rows.map(stateOf), ...others].filter(Boolean));
  byId("decision").append(...[...decisions].map((each) => html("option", {}, each)));
  byId("review").classList.toggle("closed", !open.length);

  for (const id of ["search", "kind", "decision", "sort"]) byId(id).oninput = () => inTurn(filter);
  byId("approve-shown").onclick = () => inTurn(() => decideShown(APPROVED_IN_BULK));
  byId("reject-shown").onclick = () => inTurn(() => decideShown(REJECTED_IN_BULK));
  byId("clear-shown").onclick = () => inTurn(() => decideShown(UNDECIDED));
  byId("previous").onclick = () => inTurn(() => turnPage(-1));
  byId("next").onclick = () => inTurn(() => turnPage(1));
  byId("reviewer").oninput = () => {
    const before = ownReview.reviewer;
    reviewAs(byId("reviewer").value);
    save();
    if (ownReview.reviewer !== before) inTurn(redraw);
  };
  byId("download").onclick = handIn; // a frame may forbid the form's own submit
  byId("cards").onclick = (event) => event.target.hash && inTurn(() => showRepair(Number(event.target.hash.slice(8))));
  document.onkeydown = onKey;
  // The same report in another tab has decided something.
  window.onstorage = (event) => event.key === STORAGE_KEY && inTurn(() => {
    withdrawText();
    byId("reviewer").value = loadDecisions(rows);
    return redraw();
  });
  await filter();
  byId("review").hidden = false;
  if (location.hash.startsWith("#repair-")) await showRepair(Number(location.hash.slice(8)));
}

if (byId("review")) {
  queue = start().catch((error) => {
    const advice = `This page could not open its repairs (${error}). Use a current browser, or ask for the file again.`;
    byId("review").replaceWith(html("p", { class: "card bad" }, advice));
  });
}
