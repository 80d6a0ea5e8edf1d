"use strict";
// What the parts of the page share. Text from a graph only ever enters the page as a text node.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function unpack(piece) {
  const text = atob(piece);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

// A long list of findings shows its first lines, and unpacks the others on request.
for (const button of document.querySelectorAll("button[data-lines]")) {
  const pieces = data.lines[button.dataset.lines];
  const body = button.parentElement.previousElementSibling.tBodies[0];
  button.hidden = !pieces.length;
  button.onclick = async () => {
    const piece = pieces.shift();
    button.hidden = !pieces.length;
    for (const [subject, detail, isNew, excerpt] of await unpack(piece)) {
      const badge = isNew && html("span", { class: "badge new" }, "new");
      body.append(html("tr", {}, html("td", {}, badge, isNew && " ", subject), html("td", {}, detail, excerpt && excerptView(excerpt))));
    }
    button.nextElementSibling.textContent = number(body.rows.length);
  };
}
