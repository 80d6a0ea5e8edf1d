// A merge: its two entities side by side, the choice of the survivor, and a picture of their neighbours.

const some = (names, count) => (names.join(", ") || "none") + (count > names.length ? ` and ${number(count - names.length)} more` : "");

function comparisonTable(row, { sides, differences, equal }) {
  const line = (title, how, cells, style = "") =>
    html("tr", { class: style }, html("th", {}, title, how && html("small", {}, how)), cells.map((text) => html("td", { colspan: 2 / cells.length }, text)));
  const heads = sides.map(({ name }, place) => {
    const choice = html("input", { type: "radio", name: `survivor-${row.id}`, class: place ? "stays" : "swaps", disabled: isSettled(row) && "" });
    choice.onchange = () => swap(row, place === 0);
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
