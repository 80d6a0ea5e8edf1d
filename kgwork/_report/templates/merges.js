// A merge: its two entities side by side, the choice of the survivor, and a picture of their neighbours.

const some = (names, count) => (names.join(", ") || "none") + (count > names.length ? ` and ${number(count - names.length)} more` : "");

// Which entity is left of a group, by the rule in survivors.py. A merge's `pair` is the node that goes, then the one that stays.

function topFinder(merges) {
  const goesInto = new Map(merges.map((row) => row.pair));
  return function top(node) {
    return goesInto.has(node) ? top(goesInto.get(node)) : node;
  };
}

const became = (node) => (node in data.became ? became(data.became[node]) : node);

function survivorFinder(rows, isIncluded) {
  const made = rows.filter((row) => row.pair && isIncluded(row));
  const top = topFinder(made);
  const lastSwap = new Map(made.filter((row) => row.swaps).map((row) => [top(row.pair[1]), row.id]));
  return (row) => {
    const last = Math.max(...row.pair.map((node) => lastSwap.get(top(node)) ?? 0), row.swaps ? row.id : 0);
    return became(last ? rows[last - 1].pair[0] : top(row.pair[1]));
  };
}

function chooseSurvivor(rows, merge, node) {
  const merges = rows.filter((row) => row.pair);
  const top = topFinder(merges.filter((row) => row === merge || isMade(row)));
  for (const row of merges.filter((each) => top(each.pair[0]) === top(node))) row.swaps = row.pair[0] === node;
}

function survivorShower(rows) {
  const asItStands = survivorFinder(rows, isMade);
  const ifAllAre = survivorFinder(rows, (row) => isMade(row) || stateOf(row) === "undecided");
  const named = (node, row) => {
    const bearer = row.pair.includes(node) ? row : rows.find((other) => other.pair?.includes(node));
    return bearer.names[bearer.pair.indexOf(node)] + (bearer === row ? "" : `, of repair ${bearer.id},`);
  };
  return (row, article) => {
    const survivor = isSettled(row) ? row.survivor : asItStands(row);
    article.querySelectorAll(".compared input").forEach((choice, place) => (choice.checked = row.pair[place] === survivor));
    const otherwise = isSettled(row) ? survivor : ifAllAre(row);
    const text = [
      !row.pair.includes(survivor) && `This merge leaves neither of the two: ${named(survivor, row)} is the survivor of their group.`,
      otherwise !== survivor && `If the rest of their group is approved too, ${named(otherwise, row)} is the survivor.`,
    ].filter(Boolean).join(" ");
    Object.assign(article.querySelector(".survivor"), { hidden: !text, textContent: text, className: "survivor warning" });
  };
}

function comparisonTable(row, { sides, differences, equal }) {
  const line = (title, how, cells, style = "") =>
    html("tr", { class: style }, html("th", {}, title, how && html("small", {}, how)), cells.map((text) => html("td", { colspan: 2 / cells.length }, text)));
  const heads = sides.map(({ name }, place) => {
    const choice = html("input", { type: "radio", name: `survivor-${row.id}`, class: place ? "stays" : "swaps", disabled: isSettled(row) && "" });
    choice.onchange = () => swap(row, place);
    return html("th", {}, `${place ? "The graph has" : "We found"}: ${name}`, html("label", {}, choice, "This one survives"));
  });
  return html("table", { class: "compared" },
    html("tr", {}, html("td", {}), heads),
    line("Sources", "", sides.map((side) => some(side.sources, side.source_count))),
    line("Related to", "", sides.map((side) => some(side.neighbours, side.neighbour_count))),
    differences.map(({ property, found, present, how }) => line(property, how, [found, present], how.startsWith("Conflict") ? "conflict" : "")),
    equal.map(([name, text]) => line(name, "Equal", [text])));
}

function mergePicture({ sides: [found, present] }) {
  const inTurns = found.neighbours.concat(present.neighbours).flatMap((_, place) => [found.neighbours[place], present.neighbours[place]]);
  const names = [...new Set(inTurns.filter((name) => name !== undefined))].slice(0, PICTURED);
  if (!names.length) return false;
  const height = 36 * names.length + 4;
  const middle = height / 2;
  const drawn = names.flatMap((name, place) => {
    const y = 20 + 36 * place;
    const [left, right] = [found, present].map((side) => side.neighbours.includes(name));
    return [
      left && svg("path", { class: "tie", d: `M131 ${middle}C145 ${middle} 136 ${y} 150 ${y}` }),
      right && svg("path", { class: "tie", d: `M299 ${middle}C285 ${middle} 294 ${y} 280 ${y}` }),
      box(name, 150, y, left && right ? "both" : "stays"),
    ];
  });
  const label = `The neighbours of ${found.name} and ${present.name}`;
  const drawing = svg("svg", { viewBox: `0 0 430 ${height}`, role: "img", "aria-label": label },
    drawn, box(found.name, 1, middle, "stays"), box(present.name, 299, middle, "stays"));
  return html("figure", {}, drawing, html("figcaption", { class: "quiet" }, "Some of their neighbours. Green is next to both. The survivor gets them all."));
}
