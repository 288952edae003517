// The arithmetic of experiment.py, for the figures that must respond at once and work without Python.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sigmoid = (z) => 1 / (1 + Math.exp(-z)); // JavaScript overflows to Infinity, which gives the right 0

function trace(pixels) {
  const centre = mean(pixels.filter((_, i) => settings.centre.includes(i)));
  const border = mean(pixels.filter((_, i) => !settings.centre.includes(i)));
  const x = (centre - border) / 0.5;
  const z = settings.w * x + settings.b;
  return { centre, border, x, z, p: sigmoid(z) };
}

function decide(p, threshold) {
  if (Math.abs(p - threshold) < 1e-9) return "tie";
  return p > threshold ? "yes" : "no";
}

function crossEntropy(p, y) {
  const safe = clamp(p, 1e-12, 1 - 1e-12);
  return -Math.log(y ? safe : 1 - safe);
}

const meanLoss = (examples, w, b) => mean(examples.map(({ x, y }) => crossEntropy(sigmoid(w * x + b), y)));

// The lowest loss that any bias gives with this weight. The slope in b rises with b, so bisection finds its zero.
function lowestLoss(examples, w) {
  let [low, high] = [-50, 50];
  while (high - low > 1e-4) {
    const b = (low + high) / 2;
    if (sum(examples.map(({ x, y }) => sigmoid(w * x + b) - y)) > 0) high = b;
    else low = b;
  }
  return meanLoss(examples, w, low);
}

// The state before the first update, and after each one.
function descend(examples, rate) {
  const states = [];
  let [w, b] = [0, 0];
  while (states.length <= settings.updates) {
    const p = examples.map(({ x }) => sigmoid(w * x + b));
    const slope = mean(examples.map(({ x, y }, i) => (p[i] - y) * x));
    states.push({ w, b, slope, loss: meanLoss(examples, w, b) });
    w -= rate * slope;
    b -= rate * mean(examples.map(({ y }, i) => p[i] - y));
  }
  return states;
}
