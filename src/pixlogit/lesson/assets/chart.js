// Helpers for the page, and SVG charts drawn at their true size, so that labels stay legible on a phone.

const $ = (id) => document.getElementById(id);
const chosen = (name) => document.querySelector(`[name=${name}]:checked`).value;
const fixed = (value, digits) => (+value.toFixed(digits)).toFixed(digits).replace("-", "−"); // never −0.000

function write(texts) {
  for (const [id, text] of Object.entries(texts)) {
    if ($(id).textContent !== `${text}`) $(id).textContent = text; // or a screen reader would repeat it
  }
}

const MARGIN = { left: 40, right: 14, top: 26, bottom: 40 };

// Clears `svg` and draws its axes. Each axis is {from, to, ticks, title}. The methods take data coordinates.
function chart(svg, across, up) {
  const { width, height } = svg.getBoundingClientRect();
  const scale = (axis, start, end) => (v) => start + ((v - axis.from) / (axis.to - axis.from)) * (end - start);
  const X = scale(across, MARGIN.left, width - MARGIN.right);
  const Y = scale(up, height - MARGIN.bottom, MARGIN.top);
  const add = (tag, attributes, text = "") => {
    const node = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
  };
  const path = (points, kind) => add("path", { class: kind, d: `M${points.map(([x, y]) => [X(x), Y(y)]).join(" ")}` });
  const label = (x, y, text, kind, dx, dy) => add("text", { class: kind, x: X(x) + dx, y: Y(y) + dy }, text);
  const dot = (x, y, kind, r = 6) => add("circle", { class: `dot ${kind}`, cx: X(x), cy: Y(y), r });
  const along = (i) => across.from + (i / 200) * (across.to - across.from);
  const curve = (f) => path(Array.from({ length: 201 }, (_, i) => [along(i), f(along(i))]), "line");
  const band = (low, high, kind) => path([[across.from, low], [across.to, low], [across.to, high], [across.from, high]], kind);

  svg.setAttribute("viewBox", `0 0 ${width} ${height}`); // printing resizes a chart without drawing it again
  svg.replaceChildren();
  for (const y of up.ticks) {
    path([[across.from, y], [across.to, y]], "rule");
    label(across.from, y, y, "end", -8, 4);
  }
  for (const x of across.ticks) label(x, up.from, `${x}`.replace("-", "−"), "middle", 0, 20);
  label(along(100), up.from, across.title, "middle", 0, 37);
  label(across.from, up.to, up.title, "", -MARGIN.left + 4, -14);
  return { path, label, dot, curve, band };
}

const PROBABILITY = { from: 0, to: 1, ticks: [0, 0.25, 0.5, 0.75, 1], title: "probability p" };

// Calls `draw` now, when the chart changes size, and when one of `inputs` changes. After Back, the browser
// puts the old values into the inputs with no input event, just before pageshow.
function keepDrawn(svg, draw, inputs = []) {
  new ResizeObserver(() => draw()).observe(svg.parentElement);
  for (const input of inputs) input.addEventListener("input", () => draw());
  addEventListener("pageshow", () => draw());
  draw();
}

// A slider jumps to a finger as it lands. If the finger goes on to scroll the page, put the slider back.
for (const slider of document.querySelectorAll("[type=range]")) {
  let before;
  slider.addEventListener("pointerdown", () => (before = slider.value));
  slider.addEventListener("pointercancel", () => {
    slider.value = before;
    slider.dispatchEvent(new Event("input"));
  });
}
