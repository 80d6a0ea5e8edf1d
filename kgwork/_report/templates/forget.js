// A forget is one card. Its lists are drawn as they are opened, and a step's details on a click.

const LINES_AT_A_TIME = 50;
const SHORT_LIST = 5; // lines: a search opens such a list
let forgetView = null;

// The steps of a forget count as one.
function asDecisions(some) {
  const first = some.find(isWhole);
  return first ? some.filter((row) => row === first || !isWhole(row)) : some;
}

function withWholeForget(some) {
  const step = some.find(isWhole);
  return step ? [...step.item.rows, ...some.filter((row) => !isWhole(row))] : some;
}

// The repairs without which the forget cannot be made. They have cards of their own too.
function neededBy(steps) {
  const needed = new Set(steps.filter(isWhole));
  for (const row of needed) for (const id of row.needs ?? []) needed.add(rows[id - 1]);
  return [...needed].filter((row) => !isWhole(row));
}

function onFirstOpening(details, work) {
  details.ontoggle = () => {
    details.ontoggle = null;
    work();
  };
  return details;
}

const connectionBody = ({ centre, around = [] }, place) =>
  html("div", { class: "body" }, html("div", { class: "change" }, html("p", {}, `It goes with ${centre}.`), propertyList(around[place]?.properties)));

function forgetLine([name, steps, remark, connection]) {
  const own = steps.map((id) => rows[id - 1]);
  if (!own.length) return html("li", {}, name, " ", html("span", { class: "quiet" }, remark));
  const flag = own.some((row) => row.notes || row.why) && html("span", { class: "badge needing" }, "see the warning");
  const line = html("details", {}, html("summary", {}, name, " ", html("span", { class: "quiet" }, remark), flag));
  const show = async () => {
    const details = await Promise.all(own.map(detailsOf));
    if (connection !== null) return line.append(connectionBody(details[0], connection));
    line.append(...own.map((row, at) => repairBody({ ...row, needs: [], decided: [] }, details[at])));
  };
  return html("li", {}, onFirstOpening(line, () => inTurn(show)));
}

function forgetList(title, lines, isOpen) {
  const list = html("ul", {});
  const showMore = () => {
    list.append(...lines.slice(list.children.length, list.children.length + LINES_AT_A_TIME).map(forgetLine));
    const left = lines.length - list.children.length;
    Object.assign(more, { hidden: !left, textContent: `Show more (${number(left)} left)` });
  };
  const more = html("button", { type: "button", hidden: "", onclick: showMore });
  const opening = [...new Set(lines.slice(0, 12).map(([name]) => name.replace(/ \([\d,]+ of [\d,]+\)$/, "")))].join(", ");
  const summary = html("summary", {}, html("b", {}, title), " ", html("span", { class: "quiet" }, opening, lines.length > 12 && ", …"));
  return onFirstOpening(html("details", { class: "listed", open: isOpen && "" }, summary, list, more), showMore);
}

// With words in the search box, the lists have only the lines that they find.
function forgetBody(item) {
  const query = byId("search").value.trim();
  const matches = matcher(query);
  const isFound = ([name, steps, remark, connection]) =>
    matches({ text: folded(`${name} ${remark}`) }) || connection === null && steps.some((id) => matches(rows[id - 1]));
  const parts = forgetView.parts.flatMap(({ title, explanation, lists }) => {
    const drawn = lists.flatMap(({ title, lines }) => {
      const found = query ? lines.filter(isFound) : lines;
      const heading = found.length < lines.length ? `${title}, ${number(found.length)} found` : title;
      return found.length ? forgetList(heading, found, Boolean(query) && found.length <= SHORT_LIST) : [];
    });
    return drawn.length ? html("section", {}, html("h3", {}, title), html("p", { class: "quiet" }, explanation), drawn) : [];
  });
  const needed = neededBy(item.rows);
  const said = [...new Set(item.rows.flatMap((row) => row.decided ?? []))].slice(0, 20);
  return html("div", { class: "forget" },
    html("p", {}, "This is one decision: all of it is done, or none.",
      needed.length > 0 && [` To approve it is also to approve ${counted(needed.length, "other repair")} that it needs:`, ...repairLinks(needed.map((row) => row.id))]),
    said.map((line) => html("p", { class: item.rows.some(wasRejected) ? "warning said" : "quiet said" }, line)),
    forgetView.warnings.map((line) => html("p", { class: "warning" }, line)),
    parts);
}
