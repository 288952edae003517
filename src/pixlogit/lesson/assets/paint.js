// The image that the reader paints, its chain of numbers, and the sigmoid with its threshold.
{
  const faint = settings.probes[2];
  let pixels = recall("pixels") ?? [...faint];
  const grid = $("grid");
  const cells = pixels.map(() => grid.appendChild(document.createElement("button")));
  const rows = [...$("verdicts").tBodies[0].rows];
  const thumbnail = $("yours").querySelectorAll("path");

  function drawImage() {
    pixels.forEach((value, i) => {
      const grey = `hsl(0 0% ${100 * value}%)`;
      cells[i].style.background = grey;
      cells[i].ariaLabel = `Row ${(i >> 3) + 1}, column ${(i % 8) + 1}: ${value.toFixed(2)}`;
      cells[i].textContent = value.toFixed(2).replace(/^0|\.00$/g, "") || "0";
      cells[i].className = value < 0.47 ? "dark" : "";
      thumbnail[i].setAttribute("fill", grey);
    });
  }

  function showDecision(node, decision) {
    if (node.textContent !== decision) node.textContent = decision;
    node.className = `tag ${decision}`;
  }

  function drawChain(threshold) {
    const { centre, border, x, z, p } = trace(pixels);
    const decision = decide(p, threshold);
    const relation = { yes: "above", no: "below", tie: "exactly at" }[decision];
    write({
      "feature-sum": `(centre ${fixed(centre, 3)} − border ${fixed(border, 3)}) / 0.5`,
      feature: fixed(x, 3),
      "score-sum": `weight ${fixed(settings.w, 3)} × ${fixed(x, 3)} + bias ${fixed(settings.b, 0)}`,
      score: fixed(z, 3),
      probability: fixed(p, 6),
      "decision-sum": `${relation} the threshold of ${fixed(threshold, 2)}`,
    });
    $("meter").style.width = `${100 * p}%`;
    $("meter").className = decision;
    $("meter").parentElement.style.setProperty("--threshold", `${100 * threshold}%`);
    showDecision($("decision"), decision);
  }

  function drawSigmoid(threshold) {
    const traces = [...settings.probes, pixels].map(trace);
    const reach = Math.abs(traces.at(-1).z) > 6 ? 12 : 6;
    const ticks = [-1, -0.5, 0, 0.5, 1].map((share) => share * reach);
    const plot = chart($("sigmoid"), { from: -reach, to: reach, ticks, title: "score z" }, PROBABILITY);
    plot.band(threshold, 1, "zone yes");
    plot.band(0, threshold, "zone no");
    plot.curve(sigmoid);
    const line = [[-reach, threshold], [reach, threshold]];
    plot.path(line, "threshold");
    traces.forEach(({ z, p }, i) => {
      const [name, probability, decision] = rows[i].cells;
      const yours = rows[i].id === "yours";
      probability.textContent = fixed(p, 6);
      showDecision(decision.firstChild, decide(p, threshold));
      plot.dot(z, p, yours ? "ring" : decide(p, threshold), yours ? 10 : 6);
      if (yours && z > -0.6 * reach) plot.label(z, p, "Yours", "name end", -14, -4);
      else plot.label(z, p, name.textContent.trim(), "name", z < -1 ? -14 : 10, z < -1 ? -14 : 19);
    });
    plot.label(-reach * 0.94, threshold, "drag", "name", 14, threshold > 0.9 ? 16 : -7);
    plot.dot(-reach * 0.94, threshold, "handle", 9);
    plot.path(line, "grip");
    plot.dot(-reach * 0.94, threshold, "grip", 9);
    write({ "threshold-value": fixed(threshold, 2) });
  }

  function draw() {
    drawImage();
    drawChain($("threshold").valueAsNumber);
    drawSigmoid($("threshold").valueAsNumber);
  }

  function paint(cell) {
    if (!cells.includes(cell)) return;
    pixels[cells.indexOf(cell)] = Number(chosen("brush"));
    keep("pixels", pixels, faint);
    draw();
  }

  // The grid is one stop for the Tab key; the arrow keys move inside it.
  const makeStop = (stop) => cells.forEach((cell) => (cell.tabIndex = cell === stop ? 0 : -1));
  makeStop(cells[0]);
  grid.addEventListener("focusin", (event) => makeStop(event.target));
  grid.addEventListener("keydown", (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    const i = cells.indexOf(event.target);
    cells[8 * clamp((i >> 3) + move[0], 0, 7) + clamp((i % 8) + move[1], 0, 7)].focus();
  });
  grid.addEventListener("click", (event) => paint(event.target));
  for (const type of ["pointerdown", "pointermove"]) {
    grid.addEventListener(type, (event) => {
      // A finger or a pen may be starting to scroll, so it paints only by the click that ends a tap.
      if (event.pointerType === "mouse" && event.buttons === 1) paint(event.target);
    });
  }
  for (const button of document.querySelectorAll("[data-probe]")) {
    button.addEventListener("click", () => {
      pixels = [...(settings.probes[button.dataset.probe] ?? Array(64).fill(0.5))];
      keep("pixels", pixels, faint);
      draw();
    });
  }

  // Only the handle takes hold of a finger, so that the page still scrolls from the rest of the chart.
  const svg = $("sigmoid");
  const onGrip = (event) => event.target.matches(event.pointerType === "mouse" ? ".grip" : ".dot.grip");
  svg.addEventListener("touchstart", (event) => onGrip(event) && event.preventDefault(), { passive: false });
  svg.addEventListener("pointerdown", (event) => onGrip(event) && svg.setPointerCapture(event.pointerId));
  svg.addEventListener("pointermove", (event) => {
    if (!svg.hasPointerCapture(event.pointerId)) return;
    const box = svg.getBoundingClientRect();
    $("threshold").value = (box.bottom - MARGIN.bottom - event.clientY) / (box.height - MARGIN.top - MARGIN.bottom);
    draw();
  });

  keepDrawn(svg, draw, [$("threshold")]);
}
