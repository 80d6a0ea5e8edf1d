// The details of one repair: its evidence, its before and after, and a picture of what a deletion cuts.

const PICTURED = 8;

function propertyList(properties = []) {
  const pairs = properties.flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]);
  return pairs.length > 0 && html("dl", {}, pairs);
}

function changedElement({ action, name, properties }) {
  return html("div", { class: "change" }, html(action === "create" ? "ins" : "del", {}, name), propertyList(properties));
}

function beforeAndAfter({ property, before, after, is_text: isText }) {
  const side = (title, items, tag) => {
    const lines = items.map(([text, changes]) => html("li", { class: changes === null && "quiet" }, changes ? html(tag, {}, text) : text));
    const list = html("ul", { class: isText ? "prose" : false }, lines.length ? lines : html("li", { class: "quiet" }, "nothing"));
    return html("div", {}, html("span", { class: "quiet" }, title), list);
  };
  const sides = after ? [side("Before", before, "del"), side("After", after, "ins")] : side("What is marked goes, and the rest stays", before, "del");
  return html("div", { class: "change" }, html("span", { class: "property" }, property), html("div", { class: "pair" }, sides));
}

const cutSentence = ([opening, sentence, closing]) =>
  [html("p", {}, opening), sentence && html("p", { class: "quiet" }, "Approve to remove this sentence too, or reject to keep it:"),
    sentence && html("p", { class: "prose" }, html("del", {}, sentence)), closing && html("p", {}, closing)];

function claimAndSentence([claim, sentence], [[, excerpt] = []] = []) {
  const side = (title, text) => html("div", {}, html("span", { class: "quiet" }, title), text);
  const prose = (text) => html("p", { class: "prose" }, text);
  return html("div", { class: "pair change" }, side("The graph says", prose(claim)),
    side("The best sentence of its source", excerpt ? excerptView(excerpt) : prose(sentence)));
}

function goesWithIt({ centre, around = [], more = 0 }) {
  if (!around.length) return false;
  const lines = around.map(({ name, type, incoming, properties }) => {
    const [start, end] = incoming ? [name, centre] : [centre, name];
    return changedElement({ action: "delete", name: `${start} —${type}→ ${end}`, properties });
  });
  const title = html("summary", {}, `Goes with it: ${counted(around.length + more, "connection")}`);
  const rest = more > 0 && html("p", { class: "quiet" }, `… and ${number(more)} more`);
  return html("details", { open: around.length <= 3 && "" }, title, lines, rest);
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "12.5px system-ui, sans-serif";

function clipped(text, width) {
  const letters = [...text].slice(0, 60);
  if (ruler.measureText(text).width <= width) return text;
  while (ruler.measureText(`${letters.join("")}…`).width > width) letters.pop();
  return `${letters.join("")}…`;
}

const box = (name, x, y, style) =>
  svg("g", { class: style },
    svg("title", {}, name),
    svg("rect", { x, y: y - 13, width: 130, height: 26, rx: 13 }),
    svg("text", { x: x + 65, y: y + 4 }, clipped(name, 118)));

function picture({ centre, centre_goes: centreGoes, around = [], more = 0 }) {
  const drawn = around.slice(0, PICTURED);
  const height = 36 * drawn.length + 4;
  const middle = height / 2;
  const spokes = drawn.flatMap(({ name, type, incoming, goes }, place) => {
    const y = 20 + 36 * place;
    return [
      svg("path", { class: "cut", d: `M131 ${middle}C155 ${middle} 155 ${y} 180 ${y}H299` }),
      svg("path", { class: "head", d: incoming ? `M180 ${y}l9 -4v8z` : `M299 ${y}l-9 -4v8z` }),
      svg("text", { class: "type", x: 238, y: y - 6 }, clipped(type, 112)),
      box(name, 299, y, goes ? "goes" : "stays"),
    ];
  });
  const hidden = around.length + more - drawn.length;
  const caption = `Red is removed, and grey stays.${hidden ? ` Not drawn: ${number(hidden)} more.` : ""}`;
  const label = `The neighbourhood of ${centre}`;
  const drawing = svg("svg", { viewBox: `0 0 430 ${height}`, role: "img", "aria-label": label }, spokes, box(centre, 1, middle, centreGoes ? "goes" : "stays"));
  return html("figure", {}, drawing, html("figcaption", { class: "quiet" }, caption));
}

function repairLinks(ids) {
  const links = ids.slice(0, 20).flatMap((id) => [" ", html("a", { href: `#repair-${id}` }, `${id}`)]);
  return [...links, ids.length > 20 && ` and ${number(ids.length - 20)} more`, "."];
}

function repairBody(row, details) {
  const { evidence = [], elements = [], edits = [], remarks = [], cut } = details;
  const needs = (row.needs ?? []).filter((id) => !isWhole(rows[id - 1]));
  const text = html("div", {},
    cut ? cutSentence(cut) : html("p", {}, row.reason),
    details.support ? claimAndSentence(details.support, details.excerpts) : excerptViews(details.excerpts),
    [...(row.notes ?? []), row.why].map((note) => note && html("p", { class: "warning" }, note)),
    (row.decided ?? []).map((line) => html("p", { class: wasRejected(row) ? "warning said" : "quiet said" }, line)),
    evidence.length > 0 && html("p", { class: "quiet" }, evidence.join(" ")),
    needs.length < row.needs?.length && html("p", { class: "quiet" }, "It can only be made together with the forget."),
    needs.length > 0 && html("p", { class: "quiet" }, "It can only be made together with repair", repairLinks(needs)),
    cut && elements.length > 0 && html("p", { class: "quiet" }, "Goes with it:"),
    elements.map(changedElement),
    edits.map(beforeAndAfter),
    remarks.map((line) => html("p", {}, line)),
    details.centre_goes && goesWithIt(details),
    details.technical && html("details", { class: "technical" }, html("summary", {}, "Technical details"), propertyList(details.technical)));
  return html("div", { class: "body" }, text, details.around && !details.support && picture(details));
}
