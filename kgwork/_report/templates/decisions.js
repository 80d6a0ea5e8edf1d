// The reviewer's decisions: kept in the browser, and handed in as an approval file.
// They add to other reviewers' by the rule in approval.py, which has the last word.

const UNTOUCHED = "-"; // here, so what is recorded under the reviewer's name holds
const UNDECIDED = "u";
const APPROVED = "a";
const APPROVED_IN_BULK = "c"; // which overrules and confirms nothing
const APPROVED_WITH_FORGET = "f"; // as one in bulk, and only while the forget that needs it is approved
const REJECTED = "r";
const REJECTED_IN_BULK = "b"; // which another bulk decision may change
const TRIED = ["applied", "skipped", "undone", "not undone"];
const LISTS = ["approved", "rejected", "overruled", "swapped", "unswapped"];
const STORAGE_KEY = `kgwork ${data.plan} ${data.created}`;

const asSets = ({ reviewer = "", comments = {}, ...lists }) =>
  ({ reviewer, comments, ...Object.fromEntries(LISTS.map((name) => [name, new Set(lists[name])])) });
const reviews = data.reviews.map(asSets);
let ownReview = asSets({});

const tidyName = (name) => name.toWellFormed().replace(/\s+/g, " ").trim();

function reviewAs(name) {
  ownReview = reviews.find((review) => tidyName(review.reviewer).toLowerCase() === tidyName(name).toLowerCase()) ?? asSets({});
}

const isSettled = (row) => data.closed || TRIED.includes(row.status);
const isWhole = (row) => data.kinds[row.kind].whole;
const wasRejected = (row) => row.status.startsWith("rejected");
const rejects = (mark) => mark === REJECTED || mark === REJECTED_IN_BULK;
const recordedMark = (row) => (ownReview.rejected.has(row.id) ? REJECTED : ownReview.approved.has(row.id) ? APPROVED : UNDECIDED);
const ownMark = (row) => (row.mark === UNTOUCHED ? recordedMark(row) : [APPROVED_IN_BULK, APPROVED_WITH_FORGET].includes(row.mark) ? APPROVED : row.mark);
const ownComment = (row) => row.comment ?? ownReview.comments[row.id] ?? "";

// A rejection stands until the repair is approved on this page. One that the reviewer ended comes back without their approval.
const isHeldBack = (row) => row.mark !== APPROVED && (wasRejected(row) || (ownMark(row) !== APPROVED && ownReview.overruled.has(row.id)));

function stateOf(row) {
  if (isSettled(row)) return row.status;
  const byOthers = (decision) => reviews.some((review) => review !== ownReview && review[decision].has(row.id));
  if (rejects(ownMark(row))) return "rejected";
  if (isHeldBack(row)) return byOthers("rejected") ? "rejected" : "rejected earlier";
  return ownMark(row) === APPROVED || byOthers("approved") ? "approved" : "undecided";
}

const approvesIt = (row) => ownMark(row) === APPROVED && !isHeldBack(row);

// Returns the reviewer's name. A browser may refuse its storage, as to a page inside a mail client.
function loadDecisions(rows) {
  let saved = null;
  try {
    saved = JSON.parse(localStorage.getItem(STORAGE_KEY));
  } catch {}
  const [overrules, swapped, unswapped] = ["overrules", "swapped", "unswapped"].map((list) => new Set(saved?.[list]));
  reviewAs(saved?.reviewer ?? "");
  rows.forEach((row, place) => {
    const own = isSettled(row) ? null : saved;
    row.mark = own?.marks[place] ?? UNTOUCHED;
    row.comment = own?.comments[row.id];
    row.swaps = swapped.has(row.id) || Boolean(row.swapped && !unswapped.has(row.id));
    if (ownMark(row) === APPROVED && wasRejected(row)) {
      // If it was rejected after this reviewer approved it, the approval is theirs to give again.
      const knew = overrules.has(row.id) && Date.parse(row.rejected_at) <= Date.parse(saved.seen);
      if (!knew) row.mark = UNTOUCHED;
    } else if ((rejects(row.mark) ? REJECTED : ownMark(row)) === recordedMark(row)) {
      row.mark = UNTOUCHED; // it has been handed in, and is not the next reviewer's at this browser
    }
    if (row.comment?.trim() === ownReview.comments[row.id]) row.comment = undefined;
  });
  return saved?.reviewer ?? "";
}

const idsOf = (rows, test) => rows.filter(test).map((row) => row.id);
const overruled = (rows) => idsOf(rows, (row) => row.mark === APPROVED && wasRejected(row));

function saveDecisions(rows, reviewer) {
  const saved = {
    reviewer,
    seen: data.seen,
    marks: rows.map((row) => row.mark).join(""),
    overrules: overruled(rows),
    comments: Object.fromEntries(rows.filter((row) => row.comment !== undefined).map((row) => [row.id, row.comment.toWellFormed()])),
    swapped: idsOf(rows, (row) => row.swaps && !row.swapped),
    unswapped: idsOf(rows, (row) => row.swapped && !row.swaps),
  };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(saved));
    return true;
  } catch {
    return false;
  }
}

// Approving many at once never overrules the rejection of one.
const keepsRejection = (row) => ownMark(row) === REJECTED || isHeldBack(row);

// Nor does it take a merge that is not confident.
const needsAPerson = (row) => row.doubtful && ownMark(row) !== APPROVED;

// The rows whose decision a bulk decision changes.
function changedInBulk(rows, mark) {
  const changes = {
    [APPROVED_IN_BULK]: (row) => ownMark(row) !== APPROVED && !keepsRejection(row) && !needsAPerson(row),
    [REJECTED_IN_BULK]: (row) => !rejects(ownMark(row)),
    [UNDECIDED]: (row) => ownMark(row) !== UNDECIDED,
  };
  return rows.filter(changes[mark]);
}

const isTurnedDown = (row) => stateOf(row).startsWith("rejected");
const isMade = (row) => ["approved", "applied"].includes(stateOf(row));

// Repairs are numbered from 1, in the order of the rows.
const unmetNeeds = (row, rows) => (row.needs ?? []).filter((id) => !isMade(rows[id - 1]));

// What the reviewer must approve too, once they approve any step of a forget.
function missingFromForget(rows) {
  const steps = rows.filter(isWhole);
  if (!steps.some((step) => !isSettled(step) && ownMark(step) === APPROVED)) return new Set();
  const needed = steps.flatMap((step) => [step.id, ...(step.needs ?? [])]);
  return new Set(needed.filter((id) => ownMark(rows[id - 1]) !== APPROVED && !isSettled(rows[id - 1])));
}

function approvalFile(rows, reviewer) {
  const commented = rows.filter((row) => ownComment(row).trim());
  const approval = {
    version: data.version,
    plan: data.plan,
    reviewer,
    at: new Date().toISOString(),
    seen: data.seen,
    approved: idsOf(rows, (row) => ownMark(row) === APPROVED),
    rejected: idsOf(rows, (row) => rejects(ownMark(row))),
    overrules: overruled(rows),
    comments: Object.fromEntries(commented.map((row) => [row.id, ownComment(row).toWellFormed()])),
    singly: idsOf(rows, (row) => row.mark === APPROVED),
    swapped: idsOf(rows, (row) => row.swaps && (!row.swapped || ownReview.swapped.has(row.id))),
    unswapped: idsOf(rows, (row) => !row.swaps && (row.swapped || ownReview.unswapped.has(row.id))),
  };
  return { name: `approval-${data.plan.slice(0, 8)}.json`, text: `${JSON.stringify(approval)}\n` };
}

// Returns what to tell the reviewer. JupyterLab shows the page in a frame that blocks downloads without a word.
function handOver({ name, text }) {
  const sandbox = window.frameElement?.sandbox;
  if (sandbox?.length && !sandbox.contains("allow-downloads")) {
    const box = html("textarea", { "aria-label": name, readonly: "", onfocus: (event) => event.target.select() }, text);
    return [`This viewer allows no download. Save this text as ${name}, for whoever applies this run.`, box];
  }
  const file = new Blob([text], { type: "application/json" });
  html("a", { href: URL.createObjectURL(file), download: name }).click();
  return [`Downloaded ${name}. Send it to whoever applies this run.`];
}
