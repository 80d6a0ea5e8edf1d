// A sentence with its names marked, which opens into its passage. excerpts.py draws the same.

function excerptView({ document, before, sentence, after, marks, is_named: isNamed = true, lacks_an_end: lacksAnEnd }) {
  const caveat = !isNamed ? "This is only the nearest sentence of " : lacksAnEnd ? "Only one of the two is named in this sentence of " : "";
  const letters = [...sentence]; // the marks count as Python does
  const ends = [0, ...marks.flat(), letters.length];
  const pieces = ends.slice(1).map((end, place) => {
    const piece = letters.slice(ends[place], end).join("");
    return place % 2 ? html("mark", {}, piece) : piece;
  });
  return html("details", { class: "excerpt" }, html("summary", {},
    html("span", { class: "around" }, `${before} `),
    html("span", { class: "sentence" }, pieces),
    html("span", { class: "around" }, ` ${after}`),
    " ",
    html("cite", {}, caveat + document)));
}

// Those of one repair. Where it has several, each says what it is about.
const excerptViews = (excerpts = []) =>
  excerpts.flatMap(([name, excerpt]) => [excerpts.length > 1 && html("span", { class: "quiet" }, name), excerptView(excerpt)]);
