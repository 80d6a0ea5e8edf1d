// The card of a group of duplicates: its members side by side, what becomes of them, and each pair compared.

const [A_FEW, MANY] = [3, 20]; // names in a title, and in what a decision does
const TICK_FIRST = "Tick two or more that are the same, and then approve.";
const WHAT_IS_KEPT = "A member that you leave unticked stays undecided, and is proposed again. Reject keeps them all apart, and is remembered.";
const some = (names, count) => (names.join(", ") || "none") + (count > names.length ? ` and ${number(count - names.length)} more` : "");
const inWords = (names) => (names.length > 1 ? `${names.slice(0, -1).join(", ")} and ${names.at(-1)}` : names.join(""));
const upTo = (most, names) => (names.length > most + 1 ? some(names.slice(0, most), names.length) : inWords(names));
const sentence = (text) => (text.endsWith(".") ? text : `${text}.`);
const lineOf = (style) => (text) => text && html("p", { class: style }, text);

// The sentence that names one side of a merge. A side that no source names has none.
function excerptOf({ excerpts = [], comparison: { sides } }, place) {
  if (excerpts.length === 2) return excerpts[place][1];
  const fitting = sides.filter((side) => side.name === excerpts[0]?.[0] && side.source_count);
  return fitting.length === 1 && fitting[0] === sides[place] ? excerpts[0][1] : undefined;
}

const isConflict = ({ how }) => how.startsWith("Conflict");
const conflictsIn = ({ differences }) => differences.filter(isConflict).map(({ property }) => property);

// By their nodes. Each but the first has the merge that takes it into another. A label tells namesakes apart.
function membersOf(item, details) {
  if (item.members) return item.members;
  item.members = new Map();
  item.rows.forEach((row, at) => {
    for (const place of [1, 0]) {
      const member = item.members.get(row.pair[place]) ?? { node: row.pair[place], ...details[at].comparison.sides[place] };
      member.excerpt ??= excerptOf(details[at], place);
      item.members.set(member.node, place ? member : { ...member, row, conflicts: conflictsIn(details[at].comparison) });
    }
  });
  const marks = [(member) => member.type || "no type", (member) => some(member.sources, member.source_count), (_, place) => place + 1];
  for (const namesakes of Map.groupBy(item.members.values(), (member) => member.name).values()) {
    const telling = marks.find((of) => new Set(namesakes.map(of)).size === namesakes.length);
    namesakes.forEach((member, place) => (member.label = member.name + (namesakes.length > 1 ? ` (${telling(member, place)})` : "")));
  }
  return item.members;
}

const groupTitle = (item, details) => upTo(A_FEW, [...membersOf(item, details).values()].map((member) => member.label));
const labelOf = (item) => (node) => item.members.get(node).label;

const matchInWords = (row) => (row.doubtful ? "An uncertain match" : "A confident match");
const whatWasDecided = (row) => [lineOf("warning")(row.why), ...(row.decided ?? []).map(lineOf(wasRejected(row) ? "warning said" : "quiet said"))];

function whyTheyMatch(row, { evidence = [] }) {
  // The dashboard shows one pair at a time, and needs the note that lists the group.
  const notes = (row.notes ?? []).filter((note) => !note.startsWith("They belong to a group of"));
  return [html("p", { class: "quiet" }, `${matchInWords(row)}. ${evidence.join(" ")}`), ...notes.map(lineOf("warning"))];
}

function memberTile(item, { node, label, type, excerpt, row, conflicts, ...side }) {
  const isGroup = item.rows.length > 1;
  const included = html("input", { type: "checkbox", onchange: () => (included.checked ? tick : untick)(item, node) });
  const kept = html("input", { type: "radio", "aria-label": `Keep this name: ${label}`, onchange: () => chooseSurvivor(item, node) });
  const context = [
    side.source_count > (excerpt ? 1 : 0) && sentence(`From ${some(side.sources.slice(0, A_FEW), side.source_count)}`),
    side.neighbour_count > 0 && sentence(`Related to ${some(side.neighbours.slice(0, A_FEW), side.neighbour_count)}`),
    isGroup && row && sentence(`${matchInWords(row)} with ${labelOf(item)(row.pair[1])}`),
  ];
  return html("li", { class: "member", "data-node": node },
    html("div", { class: "heading" },
      html(isGroup ? "label" : "span", { class: "name" }, isGroup && included, html("b", {}, label)),
      html("div", { class: "kind" }, html("span", { class: "quiet" }, type), html("label", { class: "keep" }, kept, "Keep this name")),
      isGroup && html("span", { class: "quiet standing" })),
    html("div", {},
      excerpt && excerptView(excerpt),
      lineOf("quiet")(context.filter(Boolean).join(" ")),
      isGroup && row && conflicts.length > 0 && html("p", { class: "warning" }, `The two conflict in ${inWords(conflicts)}.`),
      isGroup && row && whatWasDecided(row)));
}

// A group has up to 200 of these, so each is drawn when it is opened.
function comparisonOf(item, row, { comparison }) {
  const fold = html("details", { class: "comparison" }, html("summary", {}, "Compare their values and neighbours"));
  fold.addEventListener("toggle", () => {
    const table = comparisonTable(row.pair.map(labelOf(item)), row.score, comparison);
    fold.append(html("div", { class: "body" }, html("div", {}, table), mergePicture(comparison)));
  }, { once: true });
  return fold;
}

function pairSection(item, row, details) {
  const title = html("div", { class: "title" },
    html("span", { class: "quiet" }, `${row.id}`),
    html("strong", {}, inWords(row.pair.toReversed().map(labelOf(item)))),
    html("span", { class: "state" }),
    !isSettled(row) && html("div", { class: "controls choices" }, choiceButtons([row])));
  return html("section", { id: `repair-${row.id}` }, title, whyTheyMatch(row, details), comparisonOf(item, row, details));
}

function groupBody(item, details) {
  const members = [...membersOf(item, details).values()];
  const isGroup = item.rows.length > 1;
  const question = isGroup
    ? `The graph has these ${number(members.length)}. Which are the same? ${openRows(item).length > 1 ? WHAT_IS_KEPT : "Untick any that is something else."}`
    : "The graph has both of these. Are they the same?";
  const isMixed = openRows(item).filter((row) => row.doubtful).length > 1;
  const [first] = item.rows;
  // The outcome stands by the buttons, since the last members of a long group are out of sight from there.
  return html("div", { class: isGroup ? "group" : "two" },
    openRows(item).length > 0 && html("p", {}, question),
    isMixed && html("p", { class: "warning" }, "Several of these matches are uncertain, so they may be more than one thing."),
    html("p", { class: "outcome" }),
    html("ul", { class: "members" }, members.map((member) => memberTile(item, member))),
    isGroup
      ? html("details", { class: "pairs" }, html("summary", {}, "Why they match, pair by pair"), item.rows.map((row, at) => pairSection(item, row, details[at])))
      : [...whyTheyMatch(first, details[0]), ...whatWasDecided(first), comparisonOf(item, first, details[0])]);
}

function outcomeInWords(item, merges) {
  const [label, outcomes] = [labelOf(item), outcomeOf(merges)];
  const isPast = merges.every(isSettled);
  const joined = outcomes.map(({ survivor, members }) => {
    const others = members.filter((node) => node !== survivor).map(label);
    const verb = isPast ? ["was", "were"] : ["is", "are"];
    return sentence(`${upTo(MANY, others)} ${verb[Number(others.length > 1)]} merged into ${label(survivor)}`);
  });
  const merged = new Set(nodesOf(merges));
  const apart = nodesOf(item.rows).filter((node) => !merged.has(node)).map(label);
  if (!joined.length) return "Nothing is merged.";
  return [...joined, apart.length > 0 && `${upTo(A_FEW, apart)} ${apart.length > 1 ? "stay" : "stays"} apart.`].filter(Boolean).join(" ");
}

// Of a member that is not ticked.
function standingOf(own) {
  if (own.some(isUndecided)) return own.some(isTurnedDown) ? "Partly rejected, partly undecided" : "Left undecided";
  return own.some(isTurnedDown) ? "Rejected, and not proposed again" : "";
}

function outcomeLines(item, wanted, ticked) {
  const [made, label, joined] = [item.rows.filter(isInForce), labelOf(item), new Set(nodesOf(wanted))];
  const alone = [...ticked].filter((node) => !joined.has(node));
  const matches = nodesOf(openRows(item).filter((row) => row.pair.includes(alone[0]))).filter((node) => !ticked.has(node));
  const advice = matches.length > 0
    ? sentence(`To merge ${label(alone[0])}, also tick a member that it was matched with: ${upTo(A_FEW, matches.map(label))}`)
    : openRows(item).length > 1 && !openAndWanted(item).length && TICK_FIRST;
  if (made.length === wanted.length) return [outcomeInWords(item, made), advice];
  return [made.length > 0 && `So far: ${outcomeInWords(item, made)}`, `If you approve${made.length ? " the rest" : ""}: ${outcomeInWords(item, wanted)}`, advice];
}

function refreshGroup(item, article) {
  const [wanted, ticked] = [wantedIn(item), tickedIn(item)];
  const outcomes = outcomeOf(wanted);
  for (const tile of article.querySelectorAll(".member")) {
    const node = Number(tile.dataset.node);
    const part = outcomes.findIndex(({ members }) => members.includes(node));
    const own = item.rows.filter((row) => row.pair.includes(node));
    const isFixed = own.every(isSettled) || own.some((row) => isSettled(row) && isInForce(row));
    tile.classList.toggle("left-out", !ticked.has(node) && !own.some(isUndecided));
    Object.assign(tile.querySelector(".standing") ?? {}, { textContent: ticked.has(node) ? "" : standingOf(own) });
    Object.assign(tile.querySelector("[type=checkbox]") ?? {}, { checked: ticked.has(node), disabled: isFixed });
    Object.assign(tile.querySelector("[type=radio]"), {
      checked: false, // or it would take the mark from another, as its name changes
      name: `${item.id}-${part}`,
      disabled: part < 0 || !candidatesOf(item, outcomes[part]).includes(node),
    }).checked = outcomes[part]?.survivor === node;
  }
  article.querySelector(".outcome").textContent = outcomeLines(item, wanted, ticked).filter(Boolean).join("\n");
  if (item.rows.length > 1) for (const row of item.rows) refreshTitle(byId(`repair-${row.id}`).firstChild, [row]);
}

function comparisonTable(labels, score, { sides, differences, equal }) {
  const line = (title, how, cells, style = "") =>
    html("tr", { class: style }, html("th", {}, title, how && html("small", {}, how)), cells.toReversed().map((text) => html("td", { colspan: 2 / cells.length }, text)));
  return html("table", { class: "compared" },
    html("tr", {}, html("td", {}), labels.toReversed().map((label) => html("th", {}, label))),
    line("Similarity", "", [`${Math.round(score)} out of 100`]),
    line("Sources", "", sides.map((side) => some(side.sources, side.source_count))),
    line("Related to", "", sides.map((side) => some(side.neighbours, side.neighbour_count))),
    differences.map(({ property, found, present, how }) => line(property, how, [found, present], isConflict({ how }) ? "conflict" : "")),
    equal.map(([name, text]) => line(name, "Equal", [text])));
}

function mergePicture({ sides: [second, first] }) {
  const inTurns = first.neighbours.concat(second.neighbours).flatMap((_, place) => [first.neighbours[place], second.neighbours[place]]);
  const names = [...new Set(inTurns.filter((name) => name !== undefined))].slice(0, PICTURED);
  if (!names.length) return false;
  const height = 36 * names.length + 4;
  const middle = height / 2;
  const drawn = names.flatMap((name, place) => {
    const y = 20 + 36 * place;
    const [left, right] = [first, second].map((side) => side.neighbours.includes(name));
    return [
      left && svg("path", { class: "tie", d: `M131 ${middle}C145 ${middle} 136 ${y} 150 ${y}` }),
      right && svg("path", { class: "tie", d: `M299 ${middle}C285 ${middle} 294 ${y} 280 ${y}` }),
      box(name, 150, y, left && right ? "both" : "stays"),
    ];
  });
  const label = `The neighbours of ${first.name} and ${second.name}`;
  const drawing = svg("svg", { viewBox: `0 0 430 ${height}`, role: "img", "aria-label": label },
    drawn, box(first.name, 1, middle, "stays"), box(second.name, 299, middle, "stays"));
  return html("figure", {}, drawing, html("figcaption", { class: "quiet" }, "Some of their neighbours. Green is next to both. The survivor gets them all."));
}
