const { steps, commands } = JSON.parse(document.getElementById("steps").textContent);
const slider = document.getElementById("threshold");
const put = (id, text) => { document.getElementById(id).textContent = text; };
const percent = (share) => share === null ? "undefined" : (100 * share).toFixed(1) + "%";
const short = (value) => String(Number(value.toPrecision(4)));

function show() {
  const step = steps[slider.value];
  const t = step.threshold;
  for (const cell of ["tp", "fn", "fp", "tn"]) put("at-" + cell, step[cell].toLocaleString("en"));
  put("at-threshold", short(t));
  put("at-recall", percent(step.recall));
  put("at-precision", percent(step.precision));
  put("at-cost", step.cost.toFixed(3));
  put("at-predict", "--threshold " + short(t));
  put("at-command", commands[slider.value]);
  slider.setAttribute("aria-valuetext", short(t));
}

slider.addEventListener("input", show);
show();
