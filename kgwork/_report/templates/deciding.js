// What the reviewer does: decide on a card or on all that are listed, take that back, and hand it in.

let marksBefore = null; // those before the last decision

const say = (...parts) => byId("message").replaceChildren(...parts.filter(Boolean));
const openRows = (item) => item.rows.filter((row) => !isSettled(row));

// The second click of a double click would undo the first, or land on a button that has moved under the pointer.
const onFirstClick = (work) => (event) => {
  event.preventDefault();
  if (event.detail < 2 && event.currentTarget.ariaDisabled !== "true") work();
};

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

// `work` changes marks, and may return what to say of that.
function change(work) {
  const before = rows.map((row) => row.mark);
  const words = work() ?? [];
  if (!rows.some((row) => isWhole(row) && ownMark(row) === APPROVED)) {
    for (const row of rows) if (row.mark === APPROVED_WITH_FORGET) row.mark = UNDECIDED;
  }
  if (rows.some((row, place) => row.mark !== before[place])) marksBefore = before;
  say(...words);
  save();
  refresh();
}

function takeBack() {
  if (!marksBefore) return;
  const changed = rows.filter((row, place) => row.mark !== marksBefore[place]);
  for (const row of changed) row.mark = marksBefore[row.id - 1];
  marksBefore = null;
  say(`Took back your last decision, on ${counted(asDecisions(changed).length, "repair")}.`);
  save();
  refresh();
  return changed;
}

function takeBackButton() {
  const onclick = onFirstClick(() => {
    takeBack();
    byId("message").focus({ preventScroll: true });
  });
  return html("button", { id: "take-back", type: "button", onclick }, "Take back");
}

const mark = (some, decision) => change(() => {
  for (const row of some) row.mark = decision;
  if (rejects(decision)) clearTicks(some);
});

// Approving a group takes only the members that are ticked.
// A forget has no members to leave out, and brings along what it needs.
function toApprove(some) {
  if (some.some(isWhole)) return [...some, ...neededBy(some).filter((row) => !isSettled(row) && !isTurnedDown(row) && !row.doubtful)];
  return some.length > 1 ? openAndWanted(some[0].item) : some;
}

function isChosen(some, decision) {
  const meant = decision === APPROVED ? toApprove(some) : some;
  return meant.length > 0 && meant.every((row) => (decision === APPROVED ? approvesIt(row) : rejects(ownMark(row))));
}

function decide(some, decision) {
  if (decision !== APPROVED) return mark(some, decision);
  const isForget = some.some(isWhole);
  change(() => {
    for (const row of toApprove(some)) {
      if (!isForget || isWhole(row)) row.mark = APPROVED;
      else if (!approvesIt(row)) row.mark = APPROVED_WITH_FORGET;
    }
  });
}

function toggle(some, decision) {
  if (!isChosen(some, decision)) return decide(some, decision);
  mark(decision === APPROVED && !some.some(isWhole) ? toApprove(some) : some, UNDECIDED);
}

// In bulk

function refreshBulk() {
  const some = asDecisions(stillListed());
  const [approvable, rejectable, clearable] = [APPROVED_IN_BULK, REJECTED_IN_BULK, UNDECIDED].map((decision) => changedInBulk(some, decision).length);
  const label = (id, verb, count) => {
    const which = !count ? "all" : count === some.length ? `all ${number(count)}` : `${number(count)} of ${number(some.length)}`;
    // A button that is disabled outright would lose the keyboard's focus.
    Object.assign(byId(id), { textContent: `${verb} ${which}`, ariaDisabled: String(!count) });
  };
  label("approve-shown", "Approve", approvable);
  label("reject-shown", "Reject", rejectable);
  byId("clear-shown").ariaDisabled = String(!clearable);
  const noneInBulk = listed.length > 0 && listed.every((row) => row.doubtful);
  const waiting = some.filter((row) => needsAPerson(row) && !keepsRejection(row)).length;
  byId("approve-shown").hidden = noneInBulk;
  byId("singly").hidden = !(noneInBulk || waiting);
  byId("singly").textContent = `${noneInBulk ? "These" : `${number(waiting)} of these`} can only be approved one by one, since kgwork may be wrong.`;
}

function decideInBulk(decision) {
  const some = stillListed();
  const changed = changedInBulk(some, decision);
  if (!changed.length && byId("take-back")) return;
  const left = decision === APPROVED_IN_BULK ? some : [];
  const kept = left.filter(keepsRejection).length;
  const doubtful = left.filter((row) => needsAPerson(row) && !keepsRejection(row)).length;
  const verb = { [APPROVED_IN_BULK]: "Approved", [REJECTED_IN_BULK]: "Rejected", [UNDECIDED]: "Cleared" }[decision];
  change(() => {
    for (const row of changed) row.mark = decision;
    if (rejects(decision)) clearTicks(some);
    return [
      `${verb} ${counted(asDecisions(changed).length, "repair")}.`,
      kept > 0 && ` Left as rejected: ${number(kept)}, which you can approve one by one.`,
      doubtful > 0 && ` Left for you to decide one by one: ${counted(doubtful, "repair")}, which kgwork is not confident of.`,
      changed.length > 0 && takeBackButton(),
    ];
  });
}

// Handing in

function refreshTally() {
  const tally = { approved: 0, rejected: 0, undecided: 0 };
  for (const state of asDecisions(rows.filter((row) => !isSettled(row))).map(stateOf)) tally[state] = (tally[state] ?? 0) + 1;
  const counts = Object.entries(tally).map(([state, count]) => `${number(count)} ${state}`).join(" · ");
  byId("tally").textContent = (rows.some(isSettled) ? "Of those not yet applied: " : "") + counts;
}

function handIn() {
  const reviewer = tidyName(byId("reviewer").value);
  const missing = missingFromForget(rows).size;
  const isDecided = (row) =>
    ownMark(row) !== UNDECIDED || recordedMark(row) !== UNDECIDED || row.swaps !== Boolean(row.swapped) || ownComment(row).trim();
  if (!rows.some((row) => !isSettled(row) && isDecided(row))) return say("Approve or reject a repair first.");
  if (missing) {
    const onclick = () => inTurn(() => filterBy("needed by the forget").then(() => moveTo(0)));
    const show = html("button", { type: "button", onclick }, "Show them");
    return say(`The forget cannot be made without ${counted(missing, "more repair")}. Approve that too, or reject the forget.`, show);
  }
  if (!reviewer) {
    byId("reviewer").focus();
    return say("Enter your name first.");
  }
  const waiting = rows.filter((row) => stateOf(row) === "approved" && unmetNeeds(row, rows).length).length;
  say(
    ...handOver(approvalFile(rows, reviewer)),
    waiting > 0 && ` Apply will skip ${counted(waiting, "approved repair")}: a repair that is needed first is not approved.`,
  );
}
