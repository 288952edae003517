const camera = new Camera($("video"));
let model;
let latest = 0; // counts what the user has asked, so that a slow answer cannot land on a later question

/** The answer, or nothing: once the reason for that is on the page, or if the user has asked something else since. */
async function call(path, body) {
  const asked = latest, headers = $("key").value ? { Authorization: `Bearer ${$("key").value}` } : {};
  try {
    let by;
    const answer = await request(path, body ? { method: "POST", body, headers } : { headers }, (sent) => (by = sent.get("pixlogit-model")));
    if (by && by !== model.fingerprint) describe(await request("health", { headers }));
    if (asked !== latest) return;
    if (by && by !== model.fingerprint) return call(path, body); // it has been replaced once more
    $("trouble").hidden = true;
    return { ...answer, by };
  } catch (error) {
    if (asked !== latest) return;
    if (error.status === 401) $("unlock").hidden = false;
    if (error.status !== 401 || $("key").value) trouble(error.status === 401 ? "That key is wrong." : error.message);
    fill($("answer"));
  }
}

const spoken = (name) => (model.target ? `${model.target} = ${name}` : name);
const trouble = (textContent) => Object.assign($("trouble"), { hidden: false, textContent });

/** For a model of several targets: each one's label, and how likely that is. */
function showAnswers(row) {
  function share({ target, positive }) {
    const label = row[`${target}_label`];
    const probability = row[`${target}_probability`];
    return [`${target} = ${label}`, positive && label !== positive ? 1 - probability : probability];
  }
  const doubt = row.action === "review" && (row.unfamiliar ? "This is unlike anything seen in training." : "An answer is too close to call.");
  fill($("answer"),
    el("p", { className: `verdict ${doubt ? "caution" : ""}` }, el("b", {}, row.action.replaceAll(";", ", ") || "No label applies"), doubt && ` ${doubt}`),
    bars(model.targets.map(share)));
}

function showAnswer(row) {
  if (row.error) return (fill($("answer")), trouble(row.error));
  if (model.targets.length) return showAnswers(row);
  const share = (name) => row[`p_${name}`] ?? (name === model.positive ? row.probability : 1 - row.probability);
  const shares = model.classes.map((name) => [spoken(name), share(name)]).sort((a, b) => (model.positive ? 0 : b[1] - a[1]));
  const odd = row.unfamiliar_columns ?? [];
  const unlike = odd.length ? `Blank, new or far out, unlike anything in training: ${odd.join(", ")}.` : "This is unlike anything seen in training.";
  for (const input of $("cells").querySelectorAll("input")) input.setAttribute("aria-invalid", odd.includes(input.name));
  const why = row.p_value === undefined ? "This is too close to call." : "It is too close to call, or a spot is unlike the good parts.";
  const doubt = row.unfamiliar ? unlike : (row.action ?? row.label) !== row.label && why;
  const reasons = present([row.reason_1, row.reason_2, row.reason_3]).join(", ");
  fill($("answer"),
    el("p", { className: `verdict ${doubt ? "caution" : ""}` }, el("b", {}, spoken(row.action ?? row.label)), doubt && ` ${doubt}`),
    row.probability !== null && bars(shares.slice(0, 5)),
    row.p_value !== undefined && el("p", { className: "soft" },
      `Its anomaly score is ${row.anomaly_score.toFixed(2)}, where a typical good part has 1. At most ${(100 * row.p_value).toFixed(1)}% of good parts look this odd.`),
    reasons && el("p", { className: "soft" }, `What weighs most, in log-odds: ${reasons}.`));
}

function clear() {
  latest++;
  camera.stop();
  $("video").hidden = true;
  $("film").setAttribute("aria-pressed", false);
  for (const id of ["answer", "shown", "legend"]) fill($(id));
}

async function tryPhoto([file]) {
  if (!file || model?.takes !== "photos") return;
  clear();
  const row = await call("predict", file);
  if (!row) return;
  showAnswer(row);
  const photo = el("img", { src: URL.createObjectURL(file), alt: file.name });
  photo.decode().catch(() => photo.remove()).then(() => URL.revokeObjectURL(photo.src)); // few browsers can show HEIC or TIFF
  fill($("shown"), photo);
  const trace = await call("explain?heat_map", file);
  if (!trace) return;
  if (trace.by !== row.by) return tryPhoto([file]);
  if (trace.targets) {
    const figure = ([target, one]) => el("figure", {}, el("img", { src: one.heat_map, alt: `Heat map of ${target}` }), el("figcaption", { className: "soft" }, `Orange speaks for ${target} = ${one.positive}, and blue for ${one.negative}.`));
    $("shown").append(...Object.entries(trace.targets).map(figure));
    return;
  }
  $("shown").append(el("img", { src: trace.heat_map, alt: "Heat map" }));
  $("legend").textContent = `Orange speaks for ${trace.positive}, and blue for ${trace.negative}.`;
}

/** A field for one column, which keeps what was typed. A category offers its levels. */
function field(name, place) {
  const typed = [...$("cells").querySelectorAll("input")].find((input) => input.name === name)?.value ?? "";
  const input = el("input", { name, value: typed, autocomplete: "off" }), levels = model.levels[name];
  if (!levels) return el("label", {}, name, input);
  input.setAttribute("list", `levels-${place}`);
  input.placeholder = levels.slice(0, 3).join(", ");
  return el("label", {}, name, input, el("datalist", { id: `levels-${place}` }, levels.map((value) => el("option", { value }))));
}

function describe(health) {
  model = health;
  const tells = model.positive ? [...model.classes].reverse().map(spoken).join(" from ") : `${model.classes.length} classes apart`;
  const does = model.targets.length ? `answers for ${model.targets.map((one) => one.target).join(", ")}` : `tells ${tells}`;
  $("about").textContent = `It ${does}. Its fingerprint is ${model.fingerprint}.`;
  $(model.takes).hidden = false;
  fill($("cells"), model.columns.map(field));
}

async function start() {
  const health = await call("health");
  if (!health) return;
  $("unlock").hidden = true;
  describe(health);
}

$("unlock").onsubmit = (event) => (event.preventDefault(), start());
$("rows").onsubmit = async (event) => {
  event.preventDefault();
  latest++;
  const values = [...$("cells").querySelectorAll("input")].map((input) => [input.name, input.value]);
  const answer = await call("predict", JSON.stringify([Object.fromEntries(values)]));
  if (answer) showAnswer(answer.predictions[0]);
};
$("choose").onclick = () => $("files").click();
$("files").onchange = () => (tryPhoto([...$("files").files]), ($("files").value = ""));
$("film").onclick = async () => {
  const wasOn = camera.stream;
  clear();
  if (wasOn) return;
  try {
    await camera.start();
  } catch (error) {
    return trouble(error.message);
  }
  $("video").hidden = false;
  $("film").setAttribute("aria-pressed", true);
  camera.watch(async (frame) => {
    const row = await call("predict", frame);
    if (row && camera.stream) showAnswer(row);
  });
};
onDrop(tryPhoto);
start();
