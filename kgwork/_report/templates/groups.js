// A group of duplicates: which members become one, and which is left. The rule is that of survivors.py.
// Its merges form a tree. A merge's `pair` is the node that goes, then the one that stays.
// The reviewer's decisions are only marks and swaps on those merges, so every way of approving understands them.
// review_group.py does the same, and tests/review/test_deciding.py puts both to one table of cases.

const tickedByHand = new Set(); // nodes. A tick decides nothing until the card is approved.

const clearTicks = (some) => some.flatMap((row) => row.pair ?? []).forEach((node) => tickedByHand.delete(node));

function topFinder(merges) {
  const goesInto = new Map(merges.map((row) => row.pair));
  return function top(node) {
    return goesInto.has(node) ? top(goesInto.get(node)) : node;
  };
}

const became = (node) => (node in data.became ? became(data.became[node]) : node);
const isInForce = (row) => isMade(row) || row.status === "not undone";
const isUndecided = (row) => !isSettled(row) && stateOf(row) === "undecided";
const nodesOf = (merges) => [...new Set(merges.flatMap((row) => row.pair.toReversed()))];

// Uncertain matches chain different things, so one starts ticked only where it is all that the card asks.
function wantedUnasked(item) {
  const isPair = openRows(item).length === 1;
  return item.rows.filter((row) => isInForce(row) || (isUndecided(row) && (isPair || !row.doubtful)));
}

const tickedIn = (item) => new Set([...nodesOf(wantedUnasked(item)), ...nodesOf(item.rows).filter((node) => tickedByHand.has(node))]);

// The merges that hold once the card is approved. A tick by hand joins a member to the ticked ones that it matches.
function wantedIn(item) {
  const [unasked, ticked] = [new Set(wantedUnasked(item)), tickedIn(item)];
  const isAsked = ({ pair }) => pair.every((node) => ticked.has(node)) && pair.some((node) => tickedByHand.has(node));
  return item.rows.filter((row) => unasked.has(row) || (isUndecided(row) && isAsked(row)));
}

const openAndWanted = (item) => wantedIn(item).filter((row) => !isSettled(row));

// What these merges make: for each entity that is left, its survivor and its members.
function outcomeOf(merges) {
  const top = topFinder(merges);
  return [...Map.groupBy(merges, (row) => top(row.pair[1]))].map(([head, own]) => {
    const planned = own.every(isSettled) ? own[0].survivor : own.findLast((row) => row.swaps)?.pair[0] ?? head;
    return { survivor: became(planned), members: nodesOf(own) };
  });
}

function chooseSurvivor(item, node) {
  const top = topFinder(wantedIn(item));
  for (const row of item.rows.filter((merge) => top(merge.pair[0]) === top(node))) row.swaps = row.pair[0] === node;
  item.chosen = node;
  save();
  refresh();
}

// Those that can still be chosen, in an outcome that is still open.
const candidatesOf = (item, { members }) =>
  openAndWanted(item).some((row) => members.includes(row.pair[0])) ? members.filter((node) => became(node) === node) : [];

function chooseNextSurvivor(item) {
  const outcomes = outcomeOf(wantedIn(item));
  const nodes = outcomes.flatMap((outcome) => candidatesOf(item, outcome));
  const survivors = outcomes.map((outcome) => outcome.survivor);
  const from = nodes.indexOf(survivors.includes(item.chosen) ? item.chosen : survivors[0]) + 1;
  const next = [...nodes.slice(from), ...nodes.slice(0, from)].find((node) => !survivors.includes(node));
  if (next !== undefined) chooseSurvivor(item, next);
}

// It rejects only the merges that would otherwise be made, as by Approve all. The others are left undecided.
function untick(item, node) {
  const [own, before] = [openAndWanted(item).filter((row) => row.pair.includes(node)), tickedIn(item)];
  change(() => {
    tickedByHand.delete(node);
    for (const row of own) row.mark = UNDECIDED;
    const rejected = wantedUnasked(item).filter((row) => own.includes(row));
    for (const row of rejected) row.mark = REJECTED;
    clearTicks(rejected);
    const left = tickedIn(item).add(node);
    const stranded = [...before].filter((other) => !left.has(other)).map(labelOf(item));
    const words = `Left out too, as matched only with ${labelOf(item)(node)}: ${upTo(A_FEW, stranded)}`;
    return stranded.length > 0 ? [sentence(words), takeBackButton()] : [];
  });
}

function tick(item, node) {
  const [ticked, wanted] = [tickedIn(item), openAndWanted(item)];
  const isApproved = wanted.length > 0 && wanted.every(approvesIt);
  change(() => {
    tickedByHand.add(node);
    for (const row of openRows(item).filter(({ pair }) => pair.includes(node) && pair.some((other) => ticked.has(other)))) {
      row.mark = UNDECIDED;
      if (isApproved || isHeldBack(row)) row.mark = APPROVED; // only an approval ends a recorded rejection
    }
  });
}
