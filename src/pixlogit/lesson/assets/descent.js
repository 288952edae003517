// Gradient descent, one update at a time.
{
  const step = $("step");
  let animation = null;

  const rises = (states) => states.map(({ loss }, i) => loss > states[i - 1]?.loss + 1e-9);

  function outcome(states) {
    const losses = states.map(({ loss }) => loss);
    const ending = `After ${settings.updates} updates at this rate, the loss`;
    if (rises(states).slice(-20).includes(true)) return `${ending} is still bouncing: the steps overshoot, and never settle.`;
    if (losses.at(-2) - losses.at(-1) > 1e-6 * losses.at(-1)) return `${ending} is still falling.`;
    return `${ending} has settled at its lowest value${rises(states).includes(true) ? ", after overshooting at first" : ""}.`;
  }

  function drawFit(examples, { w, b }) {
    const plot = chart($("fit"), { from: -1.5, to: 1.5, ticks: [-1, 0, 1], title: "feature x" }, PROBABILITY);
    for (const { x, y } of examples) plot.path([[x, y], [x, sigmoid(w * x + b)]], `stalk ${y ? "yes" : "no"}`);
    plot.curve((x) => sigmoid(w * x + b));
    for (const { x, y } of examples) plot.dot(x, y, y ? "yes" : "no");
  }

  function lossAxis(states) {
    const highest = Math.max(...states.map(({ loss }) => loss));
    const top = [0.8, 1.2, 1.6, 2].find((limit) => highest < limit) ?? 4 * Math.ceil(highest / 4);
    return { from: 0, to: top, ticks: [0, 1, 2, 3, 4].map((i) => +((i * top) / 4).toFixed(2)), title: "loss L" };
  }

  // The ground takes the best bias for each weight. With the bias of the moment, it would shift at every step.
  function drawValley(examples, states, now) {
    const reach = states.some(({ w }) => w > 12) ? 24 : 12;
    const across = { from: 0, to: reach, ticks: [0, 1, 2, 3, 4].map((i) => (i * reach) / 4), title: "weight w" };
    const plot = chart($("valley"), across, lossAxis(states));
    const ground = Array.from({ length: 121 }, (_, i) => (i * reach) / 120).map((w) => [w, lowestLoss(examples, w)]);
    const bottom = ground.reduce((lowest, point) => (point[1] < lowest[1] ? point : lowest));
    plot.path([[0, 0], ...ground, [reach, 0]], "ground");
    plot.path(ground, "line");
    if (bottom === ground.at(-1)) plot.label(...bottom, "no bottom", "name end", 0, -14);
    else plot.label(...bottom, "▲ bottom", "name", -5, 17);
    const steps = states.slice(0, now + 1).map(({ w, loss }) => [w, loss]);
    plot.path(steps.slice(-20), "trail"); // any more, and a bouncing run would be a scribble
    for (const point of steps) plot.dot(...point, "step", 2.5);
    plot.dot(...steps.at(-1), "now", 7);
  }

  function drawLosses(states, now) {
    const thirds = [0, 1, 2, 3].map((i) => Math.round((i * settings.updates) / 3));
    const plot = chart($("losses"), { from: 0, to: settings.updates, ticks: thirds, title: "updates" }, lossAxis(states));
    const points = states.map(({ loss }, i) => [i, loss]);
    plot.path(points, "line ahead");
    plot.path(points.slice(0, now + 1), rises(states).includes(true) ? "line thin" : "line");
    plot.dot(now, states[now].loss, "now");
  }

  function draw() {
    const rate = settings.rates[$("rate").value];
    const examples = settings.sets[chosen("set")];
    const states = descend(examples, rate);
    const state = states[step.value];
    drawValley(examples, states, step.valueAsNumber);
    drawFit(examples, state);
    drawLosses(states, step.valueAsNumber);
    $("rate").ariaValueText = rate;
    write({
      "rate-value": rate,
      "step-value": step.value,
      weight: fixed(state.w, 6),
      bias: fixed(state.b, 6),
      "mean-loss": fixed(state.loss, 6),
      slope: fixed(state.slope, 6),
      outcome: outcome(states),
    });
  }

  function pause() {
    cancelAnimationFrame(animation);
    animation = null;
    write({ play: "Train" });
  }

  function pauseAt(update) {
    pause();
    step.value = update;
    draw();
  }

  // The early updates change the most, so the clock starts slowly: update = (seconds / 4)² of the whole.
  function play() {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return pauseAt(settings.updates);
    const start = performance.now() - 4000 * Math.sqrt((step.value % settings.updates) / settings.updates);
    const frame = () => {
      step.value = Math.round(settings.updates * ((performance.now() - start) / 4000) ** 2);
      draw();
      if (step.valueAsNumber < settings.updates) animation = requestAnimationFrame(frame);
      else pause();
    };
    write({ play: "Pause" });
    frame();
  }

  $("play").addEventListener("click", () => (animation === null ? play() : pause()));
  step.addEventListener("input", pause);
  $("once").addEventListener("click", () => pauseAt(step.valueAsNumber + 1));
  $("rewind").addEventListener("click", () => pauseAt(0));
  keepDrawn($("valley"), draw, [step, $("rate"), ...document.getElementsByName("set")]);
}
