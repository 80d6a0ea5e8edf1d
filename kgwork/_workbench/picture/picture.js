// Draws the scenes of scenes.py. Text from a graph goes onto the canvas or into text nodes, never into markup.
// Zooming moves the nodes apart, and leaves circles and names their size, so that a name is always legible.

const FONT = 12, LINE = 14, LABEL_WIDTH = 116, LABEL_LINES = 3, SLICES = 12;
const MARGIN = { x: 70, y: 52 }, ROOM = { x: 112, y: 58 };  // pixels around the picture, and for one node
const SIDES = { below: [0, 1], above: [0, -1], right: [1, 0], left: [-1, 0] };  // where a name may stand
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// The kernel sends the library to a page once, when its first picture comes into view.
async function library(model) {
  globalThis.kgworkCytoscape ??= await new Promise((resolve) => {
    model.on("msg:custom", async (_, [bytes]) => {
      const address = URL.createObjectURL(new Blob([bytes], { type: "text/javascript" }));
      resolve((await import(address)).default);
      URL.revokeObjectURL(address);
    });
    model.send({ event: "library" });
  });
  return globalThis.kgworkCytoscape;
}

// Cytoscape reads no CSS variables or mixed colours, so each is painted and read back.
function themeOf(element) {
  const style = getComputedStyle(element);
  const colour = (name) => {
    pen.fillStyle = style.getPropertyValue(name);
    pen.fillRect(0, 0, 1, 1);
    return `rgb(${pen.getImageData(0, 0, 1, 1).data.slice(0, 3).join()})`;
  };
  const [text, card, quiet, accent] = ["--text", "--card", "--quiet", "--accent"].map(colour);
  return { text, card, quiet, accent, font: "Helvetica, Arial, sans-serif" };
}

function labelOf(name, font) {
  pen.font = `${FONT}px ${font}`;
  const width = (line) => pen.measureText(line).width, lines = [""];
  for (const word of name.split(/(?<=\s)/)) {
    for (const part of width(word.trim()) > LABEL_WIDTH ? word : [word]) {
      if (lines.at(-1) && width((lines.at(-1) + part).trim()) > LABEL_WIDTH) lines.push("");
      lines[lines.length - 1] += part;
    }
  }
  const kept = lines.slice(0, LABEL_LINES).map((line) => line.trim());
  const label = kept.join("\n") + (lines.length > LABEL_LINES ? "…" : "");
  return { label, across: Math.max(...kept.map(width)) + 4, down: kept.length * LINE };
}

// Circles shrink a little when the picture is zoomed out, or they would cover each other.
const diameter = (node) => node.data("size") * Math.min(1, Math.sqrt(node.cy().zoom()));

function styles(cy, theme, colourBy) {
  const px = (pixels) => pixels / cy.zoom(), colours = (element) => element.data("colours")[colourBy];
  const slices = Array.from({ length: SLICES }, (_, n) => ({
    [`pie-${n + 1}-background-color`]: (node) => colours(node)[n]?.[0] ?? theme.card,
    [`pie-${n + 1}-background-size`]: (node) => colours(node)[n]?.[1] ?? 0,
  }));
  const size = (node) => px(diameter(node)), thickness = (more) => (edge) => px(edge.data("width") + more);
  const text = { "font-family": theme.font, "text-outline-color": theme.card, "text-outline-width": px(2) };
  return Object.entries({
    node: {
      ...text, width: size, height: size, "background-color": (node) => colours(node)[0][0], color: theme.text,
      "font-size": px(FONT), "line-height": LINE / FONT, "text-wrap": "wrap", "text-max-width": px(1000),
      "text-events": "yes", "overlay-opacity": 0,
    },
    "node.mixed": Object.assign({}, ...slices),
    "node.named": { label: "data(label)", "z-index": 1 },
    "node.below": { "text-valign": "bottom", "text-margin-y": px(3) },
    "node.above": { "text-valign": "top", "text-margin-y": px(-3) },
    "node.right": { "text-valign": "center", "text-halign": "right", "text-margin-x": px(3) },
    "node.left": { "text-valign": "center", "text-halign": "left", "text-margin-x": px(-3) },
    "node.centre": { "font-weight": "bold", "border-width": px(2), "border-color": theme.text },
    "node:selected": { "outline-width": px(3), "outline-offset": px(2), "outline-color": theme.accent, "z-index": 2 },
    edge: {
      ...text, width: thickness(0), "curve-style": "bezier", "control-point-step-size": px(26), "line-opacity": 0.7,
      "line-color": colours, "target-arrow-color": colours, color: theme.quiet, "font-size": px(FONT - 1),
      "text-rotation": "autorotate", "text-events": "yes", "overlay-opacity": 0,
    },
    "edge.directed": { "target-arrow-shape": "triangle", "arrow-scale": Math.min(px(0.9), 2) },
    "edge.bowed": { "curve-style": "unbundled-bezier", "control-point-distances": 45, "line-opacity": 0.4 },
    "edge.aside": { "line-opacity": 0.3 },
    "edge.found": colourBy === "finding" ? { width: thickness(1), "line-opacity": 1 } : {},
    "edge.named": { label: "data(type)" },
    "edge.near": { "line-opacity": 1, width: thickness(0.7) },
    "edge.far": { "line-opacity": 0.15 },
    "edge:selected, edge.pointed": { width: thickness(2.5), "line-opacity": 1, label: "data(type)" },
    "edge:selected": { "line-color": theme.text, "target-arrow-color": theme.text },
  }).map(([selector, style]) => ({ selector, style }));
}

// As on a map: where names would overlap, the more important is shown, and zooming in brings out the rest.
function showNames(cy) {
  const chosen = cy.$(":selected"), near = chosen.edges().connectedNodes().union(chosen.neighborhood());
  const taken = cy.nodes().map((node) => ({ ...node.renderedPosition(), across: diameter(node) * 0.8, down: diameter(node) * 0.8 }));
  const claim = ({ x, y }, across, down, anyway = false) => {
    const clashes = (box) => Math.abs(box.x - x) * 2 < box.across + across && Math.abs(box.y - y) * 2 < box.down + down;
    return (anyway || !taken.some(clashes)) && taken.push({ x, y, across, down }) > 0;
  };
  const leads = (node) => node.selected() || node.hasClass("centre");
  const rank = (node) => node.data("size") + 200 * leads(node) + 100 * near.has(node);
  cy.batch(() => {
    for (const node of cy.nodes().sort((a, b) => rank(b) - rank(a))) {
      const { x, y } = node.renderedPosition(), { across, down } = node.data(), gap = diameter(node) / 2 + 3;
      const side = Object.keys(SIDES).find((name) => {
        const [right, below] = SIDES[name], middle = { x: x + right * (gap + across / 2), y: y + below * (gap + down / 2) };
        const isInside = Math.abs(2 * middle.x - cy.width()) + across < cy.width() && middle.y > down / 2;
        return isInside && claim(middle, across, down, leads(node));
      });
      node.removeClass(Object.keys(SIDES)).addClass(side ?? "").toggleClass("named", Boolean(side));
    }
    for (const edge of cy.edges()) {
      const isNear = near.has(edge), isFar = chosen.isNode() && !isNear, type = edge.data("type");
      const wanted = type && (isNear || !(isFar || edge.hasClass("aside")));
      const [from, to] = [edge.source(), edge.target()].map((node) => node.renderedPosition());
      const angle = Math.atan2(to.y - from.y, to.x - from.x), length = type.length * 7;
      const box = [Math.cos(angle), Math.sin(angle)].map((share) => Math.max(Math.abs(share) * length * 0.8, LINE));
      const middle = { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 };
      edge.toggleClass("near", isNear).toggleClass("far", Boolean(isFar));
      edge.toggleClass("named", Boolean(wanted) && claim(middle, ...box));
    }
  });
}

// The nearest place on a spiral around `origin` where no node is.
function roomNear(cy, origin) {
  const others = cy.nodes().map((node) => node.position());
  for (let step = 1; ; step++) {
    const far = 0.3 * Math.sqrt(step), angle = step * GOLDEN_ANGLE;
    const x = origin.x + far * ROOM.x * Math.cos(angle), y = origin.y + far * ROOM.y * Math.sin(angle);
    if (others.every((other) => Math.hypot((other.x - x) / ROOM.x, (other.y - y) / ROOM.y) > 1)) return { x, y };
  }
}

// The neighbours of an entity gather on its far side from the middle, where there is room.
function beyond(node) {
  const { x, y } = node.nonempty() ? node.position() : { x: 0, y: 0 }, far = Math.hypot(x / ROOM.x, y / ROOM.y);
  return far < 1 ? { x, y } : { x: x * (1 + 2 / far), y: y * (1 + 2 / far) };
}

function fit(cy) {
  if (cy.nodes().empty()) return;
  const span = (axis) => {
    const all = cy.nodes().map((node) => node.position(axis)), low = Math.min(...all), high = Math.max(...all);
    return [high - low, (low + high) / 2];
  };
  const [[across, x], [down, y]] = [span("x"), span("y")];
  const zoom = Math.min(1.2, (cy.width() - 2 * MARGIN.x) / across, (cy.height() - 2 * MARGIN.y) / down);
  cy.viewport({ zoom, pan: { x: cy.width() / 2 - x * zoom, y: cy.height() / 2 - y * zoom - LINE } });
}

function update(cy, { nodes, edges }, font) {
  const wanted = new Set([...nodes, ...edges].map((part) => part.id));
  cy.elements().filter((element) => !wanted.has(element.id())).remove();
  const reach = { x: Math.max(cy.width(), 640) / 2 - MARGIN.x, y: cy.height() / 2 - MARGIN.y };
  for (const { place, near, style, ...data } of nodes) {
    if (cy.$id(data.id).data(data).nonempty()) continue;
    const position = place ? { x: place[0] * reach.x, y: place[1] * reach.y } : roomNear(cy, beyond(cy.$id(near ?? "")));
    const node = cy.add({ data: { ...data, ...labelOf(data.name, font) }, position, classes: style });
    node.toggleClass("mixed", Object.values(data.colours).some((slices) => slices.length > 1));
  }
  const fresh = edges.filter((edge) => cy.$id(edge.id).data("colours", edge.colours).empty());
  cy.add(fresh.map(({ style, ...data }) => ({ data, classes: data.finding ? `${style} found` : style })));
}

function frameIn(el) {
  const button = (label, ariaLabel = label) => make("button", { type: "button", ariaLabel, title: ariaLabel }, label);
  const parts = {
    type: button("Type", "Colour by type"), finding: button("Finding", "Colour by finding"),
    choice: make("select", { className: "picture-choice", ariaLabel: "Select in the picture" }),
    out: button("−", "Zoom out"), in: button("+", "Zoom in"), fit: button("Fit"),
    graph: make("div", { className: "picture-graph", role: "img" }),
    tip: make("div", { className: "picture-tip", hidden: true }),
    legend: make("div", { className: "picture-legend" }),
    caption: make("div", { className: "picture-caption" }),
  };
  const tools = ["type", "finding", "choice", "out", "in", "fit"].map((name) => parts[name]);
  el.append(
    make("div", { className: "picture-tools" }, "Colour by", ...tools),
    make("div", { className: "picture-frame" }, parts.graph, parts.tip), parts.legend, parts.caption,
  );
  return parts;
}

function listen(cy, parts, send) {
  const zoomBy = (factor) => cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
  parts.in.onclick = () => zoomBy(1.4);
  parts.out.onclick = () => zoomBy(1 / 1.4);
  parts.fit.onclick = () => fit(cy);
  // The plain wheel scrolls the page. A pinch on a touchpad comes with Ctrl.
  const frame = parts.graph.parentElement;
  frame.addEventListener("wheel", (event) => event.ctrlKey || event.metaKey || event.stopPropagation(), { capture: true, passive: true });
  frame.onpointerenter = () => cy.resize();  // Cytoscape remembers where it is on the page, and the page may have moved
  const unpoint = () => { parts.tip.hidden = true; parts.graph.style.cursor = ""; cy.$(".pointed").removeClass("pointed"); };
  frame.onpointerleave = unpoint;
  cy.on("mouseout tapstart viewport remove", unpoint);
  cy.on("mouseover", "node, edge", ({ target, renderedPosition: { x, y } }) => {
    target.addClass("pointed");
    parts.graph.style.cursor = "pointer";
    parts.tip.replaceChildren(make("b", {}, target.data("name")), target.data("about"));
    parts.tip.hidden = false;
    parts.tip.style.left = `${Math.max(0, Math.min(x + 14, cy.width() - 300))}px`;
    parts.tip.style.top = `${y > cy.height() / 2 ? y - 14 - parts.tip.offsetHeight : y + 14}px`;
  });
  parts.choice.onchange = () => {
    cy.$(":selected").unselect();
    cy.$id(parts.choice.value).select();
    send("select", parts.choice.value);
  };
  cy.on("tap", ({ target }) => {
    const id = target === cy ? "" : target.id();
    if (id !== parts.choice.value) send("select", parts.choice.value = id);
  });
  cy.on("dbltap", "node", ({ target }) => send("expand", target.id()));
}

function describe(parts, { nodes, edges, caption }, selected) {
  const group = (label, members) => members.length
    ? [make("optgroup", { label }, ...members.toSorted((a, b) => a.name.localeCompare(b.name)).map((part) => new Option(part.name, part.id)))]
    : [];
  const kind = nodes[0]?.style === "group" ? "Groups" : "Entities";
  parts.choice.replaceChildren(new Option("Select…", ""), ...group(kind, nodes), ...group(kind === "Groups" ? "Lines" : "Facts", edges));
  parts.choice.value = selected ?? "";
  parts.graph.ariaLabel = caption;
  parts.caption.textContent = nodes.length ? `${caption} Drag to move, and hold Ctrl to zoom with the wheel.` : caption;
}

function start(cytoscape, model, parts) {
  const cy = cytoscape({ container: parts.graph, minZoom: 0.1, maxZoom: 8, boxSelectionEnabled: false });
  let theme = themeOf(parts.graph), colourBy = "type", key, waiting, isStale = false, width = cy.width();
  const paint = () => {
    const entries = model.get("value").legend?.[colourBy] ?? [];
    for (const name of ["type", "finding"]) parts[name].ariaPressed = name === colourBy;
    parts.legend.replaceChildren(...entries.map(([name, colour, className]) =>
      make("span", {}, make("i", { className, style: `background: ${colour}` }), name)));
    cy.style(styles(cy, theme, colourBy));
    showNames(cy);
  };
  const draw = () => {
    const scene = model.get("value");
    isStale = !parts.graph.offsetWidth;  // a hidden tab has no size to fit into
    if (isStale || !scene.nodes) return;
    cy.resize();
    if (scene.key !== key) cy.elements().remove();
    key = scene.key;
    cy.batch(() => update(cy, scene, theme.font));
    describe(parts, scene, cy.$(":selected").id());
    fit(cy);
    paint();
    clearTimeout(waiting);
  };
  const soon = () => { clearTimeout(waiting); waiting = setTimeout(paint, 60); };
  cy.on("viewport", soon);
  cy.on("select unselect dragfree", () => showNames(cy));
  listen(cy, parts, (event, id) => model.send({ event, id, scene: key }));
  for (const name of ["type", "finding"]) {
    parts[name].onclick = () => { colourBy = name; paint(); };
  }
  model.on("change:value", draw);
  const themes = new MutationObserver(() => { theme = themeOf(parts.graph); paint(); });
  themes.observe(document.body, { attributeFilter: ["data-jp-theme-name", "data-vscode-theme-name"] });
  const sizes = new ResizeObserver(() => {
    if (isStale) draw();
    else if (parts.graph.offsetWidth && parts.graph.offsetWidth !== width) fit(cy.resize());
    width = parts.graph.offsetWidth || width;
  });
  sizes.observe(parts.graph);
  draw();
  return () => { clearTimeout(waiting); themes.disconnect(); sizes.disconnect(); cy.destroy(); };
}

function render({ model, el }) {
  el.classList.add("picture-canvas");
  el.dataset.lmSuppressShortcuts = "true";  // or JupyterLab takes Enter and the arrows for the notebook
  const parts = frameIn(el);
  let stop = () => {}, isClosed = false;
  const firstSight = new ResizeObserver(async () => {
    if (!parts.graph.offsetWidth) return;
    firstSight.disconnect();
    const loading = library(model);
    model.send({ event: "shown" });
    const cytoscape = await loading;
    if (!isClosed) stop = start(cytoscape, model, parts);
  });
  firstSight.observe(parts.graph);
  return () => { isClosed = true; firstSight.disconnect(); stop(); };
}

export default { render };
