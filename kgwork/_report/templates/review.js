// A card with its buttons and its comment, and the start of the page.

function choiceButtons(some) {
  return [["Approve", APPROVED], ["Reject", REJECTED]].map(([label, decision]) =>
    html("button", { class: label.toLowerCase(), onclick: onFirstClick(() => toggle(some, decision)) }, label));
}

// Shows how these rows stand, in the title of a card or of one pair in it.
function refreshTitle(title, some) {
  const state = jointState(some);
  const open = some.filter((row) => !isSettled(row));
  Object.assign(title.querySelector(".state"), { className: `state badge ${state.replace(" ", "-")}`, textContent: state });
  title.querySelector(".approve")?.setAttribute("aria-pressed", isChosen(open, APPROVED));
  title.querySelector(".approve")?.setAttribute("aria-disabled", !toApprove(open).length);
  title.querySelector(".reject")?.setAttribute("aria-pressed", isChosen(open, REJECTED));
  return state;
}

function jointState(some) {
  const states = new Set(some.map(stateOf));
  if (states.size === 1) return [...states][0];
  if (isWhole(some[0]) && some.some(isTurnedDown)) return "rejected"; // one step rejects them all
  if (isWhole(some[0]) && states.has("skipped") && states.has("applied")) return "half applied";
  if (states.has("undecided")) return "partly decided";
  return ["approved", "applied", "not undone", "undone", "skipped", "rejected"].find((state) => states.has(state)) ?? [...states][0];
}

// A group's comment goes with each of its merges, so that a rejection of any is remembered with it.
function commentBox(item) {
  const text = [...new Set(openRows(item).map(ownComment))].filter(Boolean).join("\n");
  const comment = html("textarea", { class: "comment", rows: 1, placeholder: "Comment", "aria-label": "Comment" }, text);
  // The box grows with a hidden copy of its text.
  const frame = html("div", { class: "growing", "data-text": text, hidden: !text && "" }, comment);
  comment.oninput = () => {
    justCommented = item;
    frame.dataset.text = comment.value;
    for (const row of asDecisions(openRows(item))) row.comment = comment.value;
    save();
    reveal(comment);
  };
  return frame;
}

function editComment(item) {
  const comment = cardOf(item).querySelector(".comment");
  if (!comment) return;
  comment.parentElement.hidden = false;
  comment.focus();
  comment.setSelectionRange(comment.value.length, comment.value.length);
}

function card(item, details, place) {
  const [row] = item.rows;
  const open = openRows(item);
  const name = row.pair ? groupTitle(item, details) : isWhole(row) ? forgetView.name : row.subject;
  const title = html("div", { class: "title" },
    !isWhole(row) && html("span", { class: "quiet" }, item.rows.length > 1 ? `${row.id}–${item.rows.at(-1).id}` : `${row.id}`),
    html("span", { class: `badge ${data.kinds[row.kind].effect}` }, data.kinds[row.kind].label),
    html("strong", {}, name),
    html("span", { class: "state" }),
    open.length > 0 && html("div", { class: "controls choices" },
      choiceButtons(open), html("button", { onclick: () => editComment(item) }, "Comment")));
  const article = html("article", { id: item.id, tabindex: -1, "aria-label": name },
    title,
    open.length > 0 && commentBox(item),
    html("p", { class: "warning unmet" }),
    row.pair ? groupBody(item, details) : isWhole(row) ? forgetBody(item) : repairBody(row, details[0]));
  article.addEventListener("focusin", () => {
    [current, justDecided] = [place, null];
    refreshCards();
  });
  return article;
}

function refreshCards() {
  for (const item of itemsOn(drawnPage)) {
    const article = cardOf(item);
    const state = refreshTitle(article.firstChild, item.rows);
    article.className = `card ${state.replace(" ", "-")}${item === shown[current] ? " current" : ""}`;
    if (item.rows[0].pair) refreshGroup(item, article);
    const unmet = item.rows.flatMap((row) => (stateOf(row) === "approved" ? unmetNeeds(row, rows) : []));
    const warning = `It will be skipped unless ${unmet.length && isWhole(rows[unmet[0] - 1]) ? "the forget" : `repair ${unmet[0]}`} is approved too.`;
    Object.assign(article.querySelector(".unmet"), { hidden: !unmet.length, textContent: unmet.length ? warning : "" });
  }
}

function refresh() {
  refreshCards();
  refreshPager();
  refreshBulk();
  refreshTally();
}

function offerFilters() {
  const isOpen = !rows.every(isSettled);
  const decisions = [
    ...(isOpen ? ["undecided", "approved", "rejected"] : []),
    ...rows.map(stateOf),
    rows.some((row) => row.notes) && "with a warning",
    (isOpen || rows.some((row) => row.commented)) && "with a comment",
    isOpen && neededBy(rows).length > 0 && "needed by the forget",
  ];
  byId("decision").append(...[...new Set(decisions.filter(Boolean))].map((decision) => html("option", {}, decision)));
  byId("review").classList.toggle("closed", !isOpen);
}

function listen() {
  for (const id of ["search", "kind", "decision", "sort"]) byId(id).oninput = () => inTurn(filter);
  const clicks = {
    "approve-shown": () => decideInBulk(APPROVED_IN_BULK),
    "reject-shown": () => decideInBulk(REJECTED_IN_BULK),
    "clear-shown": () => decideInBulk(UNDECIDED),
    previous: () => turnPage(-1),
    next: () => turnPage(1),
  };
  for (const [id, work] of Object.entries(clicks)) byId(id).onclick = onFirstClick(() => inTurn(work));
  byId("download").onclick = onFirstClick(handIn); // a frame may forbid the form's own submit
  byId("reviewer").oninput = () => {
    const before = ownReview.reviewer;
    reviewAs(byId("reviewer").value);
    save();
    if (ownReview.reviewer !== before) inTurn(redraw);
  };
  byId("cards").onclick = (event) => event.target.hash && inTurn(() => showRepair(Number(event.target.hash.slice(8))));
  document.onkeydown = onKey;
  document.addEventListener("focusin", onFocus);
  // The same report in another tab has decided something.
  window.onstorage = (event) => event.key === STORAGE_KEY && inTurn(() => {
    say();
    marksBefore = null;
    byId("reviewer").value = loadDecisions(rows);
    return redraw();
  });
}

async function start() {
  rows = (await Promise.all(data.rows.map(unpack))).flat();
  forgetView = data.forget && await unpack(data.forget);
  gatherItems();
  byId("reviewer").value = loadDecisions(rows);
  offerFilters();
  await filter();
  listen();
  byId("review").hidden = false;
  if (location.hash.startsWith("#repair-")) await showRepair(Number(location.hash.slice(8)));
}

if (byId("review")) {
  queue = start().catch((error) => {
    const advice = `This page could not open its repairs (${error}). Use a current browser, or ask for the file again.`;
    byId("review").replaceWith(html("p", { class: "card bad" }, advice));
  });
}
