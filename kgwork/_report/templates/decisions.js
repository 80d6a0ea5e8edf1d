// The reviewer's decisions: kept in the browser, and handed in as an approval file.

const UNDECIDED = "-";
const APPROVED = "a";
const REJECTED = "r";
const REJECTED_IN_BULK = "b"; // which another bulk decision may change
const TRIED = ["applied", "skipped", "undone", "not undone"];
const STORAGE_KEY = `kgwork ${data.plan} ${data.created}`;

const isSettled = (row) => data.closed || TRIED.includes(row.status);
const wasRejected = (row) => row.status.startsWith("rejected");

function stateOf(row) {
  if (isSettled(row)) return row.status;
  if (row.mark === APPROVED) return "approved";
  if (row.mark !== UNDECIDED) return "rejected";
  return wasRejected(row) ? "rejected earlier" : "undecided";
}

function recordedMark(row) {
  if (row.status === "approved" || TRIED.includes(row.status)) return APPROVED;
  return row.status === "rejected" ? REJECTED : UNDECIDED;
}

// Returns the reviewer's name. A browser may refuse its storage, as to a page inside a mail client.
function loadDecisions(rows) {
  let saved = null;
  try {
    saved = JSON.parse(localStorage.getItem(STORAGE_KEY));
  } catch {}
  rows.forEach((row, place) => {
    const own = saved && !isSettled(row);
    row.mark = own ? saved.marks[place] : UNDECIDED;
    if (row.mark === UNDECIDED && (!own || saved.recorded !== data.recorded)) row.mark = recordedMark(row);
    // It was rejected after this reviewer approved it, so the approval is theirs to give again.
    if (row.mark === APPROVED && wasRejected(row) && !saved.overrules.includes(row.id)) row.mark = UNDECIDED;
    row.swaps = own && saved.recorded === data.recorded ? saved.swapped.includes(row.id) : Boolean(row.swapped || (own && saved.swapped.includes(row.id)));
    row.comment = (own && saved.comments[row.id]) || row.comment || "";
  });
  return saved?.reviewer ?? "";
}

const overruled = (rows) => rows.filter((row) => row.mark === APPROVED && wasRejected(row)).map((row) => row.id);

const swappedIn = (rows) => rows.filter((row) => row.swaps).map((row) => row.id);

function commentsOf(rows) {
  return Object.fromEntries(rows.filter((row) => row.comment.trim()).map((row) => [row.id, row.comment.toWellFormed()]));
}

function saveDecisions(rows, reviewer) {
  const marks = rows.map((row) => row.mark).join("");
  const saved = { recorded: data.recorded, marks, overrules: overruled(rows), comments: commentsOf(rows), swapped: swappedIn(rows), reviewer };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(saved));
    return true;
  } catch {
    return false;
  }
}

// Approving many at once never overrules the rejection of one.
const keepsRejection = (row) => row.mark === REJECTED || (row.mark !== APPROVED && wasRejected(row));

// Nor does it take a merge that is not confident.
const needsAPerson = (row) => row.doubtful && row.mark !== APPROVED;

// Returns how many it left rejected, and how many merges it left to a person.
function markInBulk(rows, mark) {
  let [kept, doubtful] = [0, 0];
  for (const row of rows.filter((each) => !isSettled(each))) {
    if (mark === APPROVED && keepsRejection(row)) kept += 1;
    else if (mark === APPROVED && needsAPerson(row)) doubtful += 1;
    else if (mark !== REJECTED_IN_BULK || row.mark !== REJECTED) row.mark = mark;
  }
  return [kept, doubtful];
}

// Repairs are numbered from 1, in the order of the rows.
const unmetNeeds = (row, rows) => (row.needs ?? []).filter((id) => rows[id - 1].mark !== APPROVED);

// What must be approved too, once any step of a forget is.
function missingFromForget(rows) {
  const steps = rows.filter((row) => row.kind === "forget");
  if (!steps.some((step) => step.mark === APPROVED)) return new Set();
  const needed = steps.flatMap((step) => [step.id, ...(step.needs ?? [])]);
  return new Set(needed.filter((id) => rows[id - 1].mark !== APPROVED));
}

function approvalFile(rows, reviewer) {
  const marked = (...marks) => rows.filter((row) => marks.includes(row.mark)).map((row) => row.id);
  const approval = {
    version: data.version,
    plan: data.plan,
    reviewer,
    at: new Date().toISOString(),
    approved: marked(APPROVED),
    rejected: marked(REJECTED, REJECTED_IN_BULK),
    overrules: overruled(rows),
    comments: commentsOf(rows),
    swapped: swappedIn(rows),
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
