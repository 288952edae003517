// A block, as a report of several targets has this script once for each.
{
  const { prefix } = document.currentScript.dataset;
  const element = (id) => document.getElementById(prefix + id);
  const { steps, commands, option } = JSON.parse(element("steps").textContent);
  const slider = element("threshold");
  const put = (id, text) => { element(id).textContent = text; };
  const percent = (share) => share === null ? "undefined" : (100 * share).toFixed(1) + "%";
  const short = (value) => String(Number(value.toPrecision(4)));

  const show = () => {
    const step = steps[slider.value];
    const t = step.threshold;
    for (const cell of ["tp", "fn", "fp", "tn"]) put("at-" + cell, step[cell].toLocaleString("en"));
    put("at-threshold", short(t));
    put("at-recall", percent(step.recall));
    put("at-precision", percent(step.precision));
    put("at-cost", step.cost.toFixed(3));
    put("at-predict", option + short(t));
    put("at-command", commands[slider.value]);
    slider.setAttribute("aria-valuetext", short(t));
  };

  slider.addEventListener("input", show);
  show();
}
