// A group of duplicates: which members become one, and which is left. The rule is that of survivors.py.
// Its merges form a tree. A merge's `pair` is the node that goes, then the one that stays.
// The reviewer's choices are only marks and swaps on those merges, so every way of approving understands them.

function topFinder(merges) {
  const goesInto = new Map(merges.map((row) => row.pair));
  return function top(node) {
    return goesInto.has(node) ? top(goesInto.get(node)) : node;
  };
}

const became = (node) => (node in data.became ? became(data.became[node]) : node);
const isInForce = (row) => isMade(row) || row.status === "not undone";
const isWanted = (row) => isInForce(row) || (!isSettled(row) && stateOf(row) === "undecided");
const nodesOf = (merges) => [...new Set(merges.flatMap((row) => row.pair.toReversed()))];

// What these merges make: for each entity that is left, its survivor and its members.
function outcomeOf(merges) {
  const top = topFinder(merges);
  return [...Map.groupBy(merges, (row) => top(row.pair[1]))].map(([head, own]) => {
    const planned = own.every(isSettled) ? own[0].survivor : own.findLast((row) => row.swaps)?.pair[0] ?? head;
    return { survivor: became(planned), members: nodesOf(own) };
  });
}

function chooseSurvivor(item, node) {
  const top = topFinder(item.rows.filter(isWanted));
  for (const row of item.rows.filter((merge) => top(merge.pair[0]) === top(node))) row.swaps = row.pair[0] === node;
  item.chosen = node;
  save();
  refresh();
}

// Those that can still be chosen, in an outcome that is still open.
const candidatesOf = (item, { members }) =>
  openRows(item).some((row) => isWanted(row) && members.includes(row.pair[0])) ? members.filter((node) => became(node) === node) : [];

function chooseNextSurvivor(item) {
  const outcomes = outcomeOf(item.rows.filter(isWanted));
  const nodes = outcomes.flatMap((outcome) => candidatesOf(item, outcome));
  const survivors = outcomes.map((outcome) => outcome.survivor);
  const from = nodes.indexOf(survivors.includes(item.chosen) ? item.chosen : survivors[0]) + 1;
  const next = [...nodes.slice(from), ...nodes.slice(0, from)].find((node) => !survivors.includes(node));
  if (next !== undefined) chooseSurvivor(item, next);
}

// A member that is left out is merged with nothing. One that comes back is joined to the members that are in.
function chooseMember(item, node, isIn) {
  const own = openRows(item).filter((row) => row.pair.includes(node));
  const wanted = item.rows.filter(isWanted);
  const members = new Set(nodesOf(wanted));
  if (!isIn) return change(() => {
    for (const row of own) row.mark = REJECTED;
    const left = new Set([node, ...nodesOf(item.rows.filter(isWanted))]);
    const stranded = [...members].filter((other) => !left.has(other)).map(labelOf(item));
    const words = `Left out too, as matched only with ${labelOf(item)(node)}: ${upTo(A_FEW, stranded)}`;
    return stranded.length > 0 ? [sentence(words), takeBackButton()] : [];
  });
  const toMembers = own.filter((row) => row.pair.some((other) => members.has(other)));
  const isApproved = isChosen(wanted.filter((row) => !isSettled(row)), APPROVED);
  change(() => {
    for (const row of toMembers.length ? toMembers : own.slice(0, 1)) {
      row.mark = UNDECIDED;
      if (isApproved || isHeldBack(row)) row.mark = APPROVED; // only an approval ends a recorded rejection
    }
  });
}
