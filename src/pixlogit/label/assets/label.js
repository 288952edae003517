const KEY = new URLSearchParams(location.search).get("key");
const CLASS_KEYS = "1234567890";
const REVIEW = "These spot checks have only their folder's label, and the model gives no guess. Give each the same class again, or correct it.";
const HUES = [25, 215, 140, 290, 55, 180, 335, 95, 255, 0];
const GRID = 24;
const VIEWS = {
  next: ["Next", "The photos that will teach the model most.", "Every photo has an answer."],
  likeliest: ["Likeliest", "The likeliest of this class.", "Label a photo of this class first."],
  oddest: ["Oddest", "The least usual photos first: a way to find rare faults.", "No photo is left."],
  doubted: ["Doubted", "Labels that the model disagrees with. Correct each, or give it the same again.", "The model doubts none of your labels."],
  checks: ["Spot checks", "Chosen at random, to measure the model. Answer them in order, also the hard ones.", "Every spot check has an answer."],
  labelled: ["Labelled", "Your answers, the latest first.", "There are none yet."],
  like: ["Alike", "The photos most like the one that you chose.", "No photo is left."],
};

let state = { classes: [], finish: {} };
const ui = { view: "next", of: "", grid: false, heat: false, start: 0, photos: [], chosen: new Set(), at: 0, busy: false, ticket: 0 };
const undos = JSON.parse(sessionStorage.getItem(KEY) ?? "[]");

const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, key: KEY })}`;
const names = () => state.classes.map((one) => one.name);
const colour = (name) => `--hue: ${HUES[names().indexOf(name) % HUES.length]}`;
const inGrid = () => ui.grid || state.classes.length < 2;
const inReview = () => ["doubted", "checks"].includes(ui.view);
const removesLabels = () => ui.view === "labelled" && ui.of !== "";
const current = () => ui.photos[inGrid() ? ui.at : 0];
const say = (text) => ($("said").textContent = text);
const pictureOf = (photo, size) => address(`photo/${photo.id}`, ui.heat && photo.guess ? { size, heat: ui.ticket } : { size });

const focusTab = () => $("views").querySelector("[aria-current=true]").focus({ preventScroll: true });

/** The `disabled` attribute would take the keyboard's focus away. */
function disable(button, off) {
  button.setAttribute("aria-disabled", off);
  button.classList.toggle("waiting", off);
}

function trouble(error, unsaved = "") {
  const stopped = error instanceof Unreachable;
  const saved = " Your earlier answers are saved. To go on, start pixlogit label again and open its new address.";
  $("trouble").hidden = !error;
  $("trouble").dataset.gone = stopped || error?.status === 401 || "";
  $("trouble").textContent = error ? unsaved + (stopped ? `The server has stopped.${saved}` : error.message) : "";
}

/** Sends a change, or with no body only asks, and shows the photos that then come next. Gives the server's answer if it was taken. */
async function send(path, body) {
  const ticket = ++ui.ticket, query = { view: ui.view, of: ui.of, start: ui.start, count: inGrid() ? GRID : 3 };
  ui.busy = true;
  try {
    const answer = await request(address(path, query), body && { method: "POST", body: JSON.stringify(body) });
    if (answer.undo) remember([answer.undo]);
    if (body) trouble(null);
    if (ticket === ui.ticket) await show(answer, ticket);
    return answer;
  } catch (error) {
    trouble(error, body ? "That was not saved. " : "");
    return null;
  } finally {
    if (ticket === ui.ticket) ui.busy = false;
  }
}

function remember(tokens) {
  undos.push(tokens);
  sessionStorage.setItem(KEY, JSON.stringify(undos.slice(-200)));
}

/** A single photo is loaded before it takes the place of the last, so that no key can answer for one unseen. */
async function show(answer, ticket) {
  const again = answer.undone?.slice(0, inGrid() ? GRID : 1) ?? [];
  const photos = [...again, ...answer.photos.filter((photo) => !again.some((one) => one.id === photo.id))];
  showState(answer);
  let image;
  while (!inGrid() && photos.length) {
    image = el("img", { src: pictureOf(photos[0], "large"), alt: photos[0].name, draggable: false });
    if (await image.decode().then(() => true, () => false)) break;
    photos.shift();
  }
  if (ticket !== ui.ticket) return;
  Object.assign(ui, { photos, chosen: new Set(), at: 0 });
  drawPhotos(image);
  if (!inGrid()) for (const photo of photos.slice(1)) new Image().src = address(`photo/${photo.id}`, { size: "large" });
}

function tags(photo) {
  const guess = photo.guess && photo.guess !== photo.label;
  return [
    photo.audit && !(inGrid() && inReview()) && el("span", { className: "tag" }, "spot check"),
    photo.label && el("span", { className: "tag given", style: colour(photo.label) }, photo.label),
    guess && el("span", { className: "tag guess", style: colour(photo.guess) }, `${photo.sure ? "likely" : "maybe"} ${photo.guess}`),
    photo.copies > 0 && el("span", { className: "tag" }, `${photo.copies + 1} copies`),
  ];
}

function drawPhotos(image) {
  const hadFocus = $("stage").contains(document.activeElement), [photo] = ui.photos;
  $("stage").className = !photo ? "empty" : inGrid() ? "tiles" : "single";
  if (!photo) {
    fill($("stage"), nothingToShow());
  } else if (inGrid()) {
    fill($("stage"), ui.photos.map(tile));
  } else {
    image.onclick = () => lookCloser(photo);
    const why = photo.audit ? "Chosen at random to measure the model, so it gives no guess." : photo.name;
    fill($("stage"), image, el("div", { className: "caption" }, tags(photo), el("span", { className: "soft" }, why)));
  }
  drawControls();
  if (hadFocus) $("stage").querySelector("button")?.focus({ preventScroll: true });
  if (hadFocus && document.activeElement === document.body) focusTab();
}

function nothingToShow() {
  if (!state.total) return el("p", {}, "There are no photos yet. Drop some here, or use the camera.");
  if (!state.ready) return el("p", {}, "Reading the photos…");
  if (ui.start) return el("p", {}, "That was the last. More starts again from the first.");
  if (state.put_off && inReview()) {
    return el("div", {}, el("p", {}, "Nothing is left but what you skipped."), el("button", { onclick: () => send("revisit", {}) }, "Show those again"));
  }
  return el("p", {}, VIEWS[ui.view][2]);
}

function tile(photo, place) {
  const image = el("img", { src: pictureOf(photo, "tile"), alt: photo.name, draggable: false });
  const button = el("button", { className: "pick", "aria-pressed": false, tabIndex: place ? -1 : 0 }, image, el("span", { className: "caption" }, tags(photo)));
  const node = el("div", { className: "tile" }, button,
    el("button", { className: "lens", tabIndex: -1, "aria-label": `Look closer at ${photo.name}`, onclick: () => lookCloser(photo) }, "+"));
  image.onerror = () => {
    photo.lost = node.hidden = true;
  };
  button.onfocus = () => (ui.at = place);
  button.onclick = (event) => {
    const from = event.shiftKey ? (ui.last ?? place) : place;
    choose(ui.photos.slice(Math.min(from, place), Math.max(from, place) + 1), !ui.chosen.has(photo));
    ui.last = ui.at = place;
  };
  return node;
}

function choose(photos, on) {
  for (const photo of photos) on && !photo.lost ? ui.chosen.add(photo) : ui.chosen.delete(photo);
  $("stage").querySelectorAll(".pick").forEach((button, place) => button.setAttribute("aria-pressed", ui.chosen.has(ui.photos[place])));
  say(ui.chosen.size ? `${number(ui.chosen.size)} selected. Now choose their class.` : "");
}

function drawControls() {
  const named = state.classes.length >= 2, byClass = ["likeliest", "labelled"].includes(ui.view);
  const focused = document.activeElement;
  const reviews = inReview() && ui.photos[0]?.audit && ui.photos[0].label;
  for (const tab of $("views").children) {
    tab.setAttribute("aria-current", tab.value === ui.view);
    tab.hidden = tab.value === "like" && ui.view !== "like";
  }
  redraw($("of"), [names(), ui.view], () => [...names(), ...(ui.view === "labelled" ? [""] : [])]
    .map((name) => el("option", { value: name }, name || "(skipped)")));
  $("of").value = ui.of;
  $("about").textContent = ui.heat ? "Orange speaks for the guess, and blue against it." : reviews ? REVIEW : VIEWS[ui.view][1];
  const isNew = $("setup").hidden && !named;
  $("setup").hidden = named;
  for (const id of ["dock", "views", "grid", "heat", "about"]) $(id).hidden = !named;
  $("of").hidden = !byClass;
  $("all").hidden = !inGrid();
  $("more").hidden = ui.view === "next" || ui.view === "checks";
  $("zoom").hidden = inGrid();
  $("skip").firstChild.data = removesLabels() ? "Remove the label " : "Skip ";
  disable($("undo"), !undos.length);
  $("grid").setAttribute("aria-pressed", ui.grid);
  $("heat").setAttribute("aria-pressed", ui.heat);
  if (isNew) $("first").focus();
  else if (focused.closest("[hidden]")) focusTab();
}

/** Only if what it shows has changed, so that a click under way survives. The focus keeps its place. */
function redraw(node, inputs, children) {
  const now = JSON.stringify(inputs);
  if (node.shown === now) return;
  node.shown = now;
  const controls = () => [...node.querySelectorAll("a, button")];
  const place = controls().indexOf(document.activeElement);
  fill(node, children());
  if (place >= 0) (controls()[place] ?? controls().at(-1))?.focus({ preventScroll: true });
}

function showState(answer) {
  state = answer;
  if (["likeliest", "labelled"].includes(ui.view) && ui.of && !names().includes(ui.of)) ui.of = names()[0];
  document.title = `${state.name} · pixlogit`;
  $("name").textContent = state.name;
  const labelled = state.classes.reduce((sum, one) => sum + one.count, 0), reading = !state.ready && !state.problem;
  $("read").textContent = `${number(labelled)} of ${counted(state.total - state.unreadable, "photo")} labelled` + (reading ? ` · ${number(state.read)} read` : "");
  Object.assign($("progress"), { hidden: !reading, max: state.total || 1, value: state.read });
  $("file").textContent = `Every answer is saved in ${state.file}. Your photos are never changed, and stay on this computer.`;
  if (state.problem) trouble(new Error(state.problem));
  redraw($("answers"), names(), () => names().map((name, place) =>
    el("button", { className: "answer", style: colour(name), onclick: () => give(name) }, CLASS_KEYS[place] && el("kbd", {}, CLASS_KEYS[place]), name)));
  redraw($("classes"), [state.classes, state.guessed], () => state.classes.map(({ name, count }, place) =>
    el("li", { style: colour(name) },
      el("span", {}, name, el("small", {}, `${number(count)} labelled` + (state.guessed ? `, ${number(state.guessed[place])} guessed` : ""))),
      el("button", { "aria-label": `Rename or merge ${name}`, onclick: () => askForName(name, count) }, "Edit"))));
  redraw($("score"), [state.score, state.lacking, state.ready, names()], scoreCard);
  $("errors").hidden = !state.unreadable;
  $("errors").firstChild.textContent = `${counted(state.unreadable, "photo")} passed over`;
  redraw($("errors").lastChild, state.errors, () => state.errors.map(([name, why]) => el("li", {}, `${name}: ${why}`)));
  drawControls();
  drawFinish();
}

function scoreCard() {
  const score = state.score;
  if (!score) return [el("p", {}, "Not measured yet.")];
  const isMeasured = score.accuracy && !score.one_class;
  const isEarly = !score.accuracy && (score.left > 0 || !state.ready);
  const notes = [
    isMeasured && score.unmeasured.length > 0 && `Still unmeasured, with under five unrelated spot checks: ${score.unmeasured.join(", ")}.`,
    score.skipped > 0 && `You skipped ${counted(score.skipped, "spot check")}. Leaving out hard ones makes the score too good.`,
    score.unreviewed > 0 && `The score trusts ${counted(score.unreviewed, "label")} from your folders. Review them under Spot checks.`,
    state.lacking ?? (isEarly ? "A score comes after five spot checks, which are mixed in at random." : state.ready && score.advice),
  ];
  return [...(isMeasured ? figures(score) : [el("p", {}, "Not measured yet.")]), ...present(notes).map((text) => el("p", {}, text))];
}

function figures(score) {
  const note = (text) => el("p", { className: "soft" }, text);
  const [value, low, high] = score.accuracy;
  return [
    el("p", { className: "figure" }, el("b", {}, percent(value)), " right", el("small", {}, `The truth is likely ${percent(low)} to ${percent(high)}.`)),
    el("div", { className: "range", role: "presentation", style: `--low: ${100 * low}%; --high: ${100 * high}%; --value: ${100 * value}%` }),
    note(`From ${counted(score.checked, "spot check")} that it never learns from. Always giving the commonest class gets ${percent(score.constant)}.`),
    names().length <= 4 && note(names().flatMap((name, place) => (score.found[place][1] ? `${name}: ${score.found[place].join(" of ")} found.` : [])).join(" ")),
  ];
}

function go(view, of) {
  const rarest = [...state.classes].sort((a, b) => a.count - b.count)[0]?.name;
  Object.assign(ui, { view, of: of ?? (["likeliest", "labelled"].includes(view) ? rarest : ""), start: 0 });
  ui.grid = !["next", "checks"].includes(view);
  say("");
  drawControls();
  $("stage").classList.add("waiting");
  send("state");
}

async function give(label) {
  if (ui.busy || state.classes.length < 2) return;
  const photos = inGrid() ? [...ui.chosen] : ui.photos.slice(0, 1);
  if (!photos.length) return say(ui.photos.length ? "Select some photos first: click them, or use the arrows and Space." : "");
  if (ui.view === "labelled" && !inGrid() && label === ui.of) return turnPage();
  const ids = (some) => some.map((photo) => photo.id);
  const removes = removesLabels();
  const answer = await send("answer", { label, photos: ids(photos), audit: ids(photos.filter((photo) => photo.audit)) });
  if (!answer) return;
  const count = photos.length - answer.kept.length;
  const done = label ? `Saved as ${label}` : removes ? "Label removed" : "Skipped";
  const kept = answer.kept.length > 1 ? `${answer.kept.length} photos keep their labels.` : `It keeps its label, ${answer.kept[0]}.`;
  say(present([count > 0 && done + (photos.length > 1 ? `: ${counted(count, "photo")}.` : "."), answer.kept.length > 0 && kept]).join(" "));
}

async function undo() {
  if (ui.busy || !undos.length) return;
  const tokens = undos.pop();
  sessionStorage.setItem(KEY, JSON.stringify(undos));
  while (tokens.length && (await send("undo", { token: tokens.at(-1) }))) tokens.pop();
  if (!tokens.length) say("Undone.");
  else if (!$("trouble").textContent.includes("no longer")) remember(tokens);
  drawControls();
}

function turnPage() {
  const step = inGrid() ? GRID : 1;
  ui.start = ui.photos.length < step || !ui.photos.length ? 0 : ui.start + step;
  send("state");
}

function toggle(name) {
  ui[name] = !ui[name];
  if (name === "grid") return (say(""), send("state"));
  const images = $("stage").querySelectorAll("img");
  images.forEach((image, place) => {
    Object.assign(image, { className: "waiting", src: pictureOf(ui.photos[place], inGrid() ? "tile" : "large") });
    image.decode().catch(() => {}).then(() => (image.className = ""));
  });
  drawControls();
}

function moreLikeThis() {
  const photo = [...ui.chosen][0] ?? current();
  if (photo?.audit) say("A spot check cannot lead to other photos.");
  else if (photo) go("like", String(photo.id));
}

function move(key) {
  const buttons = [...$("stage").querySelectorAll(".pick")], across = getComputedStyle($("stage")).gridTemplateColumns.split(" ").length;
  const step = $("stage").contains(document.activeElement) ? { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[key] : 0;
  buttons[ui.at + step]?.focus();
}

const ACTIONS = {
  skip: ["s", () => give("")],
  undo: ["u", undo],
  zoom: ["z", () => current() && lookCloser(current())],
  like: ["l", moreLikeThis],
  heat: ["h", () => toggle("heat")],
  grid: ["g", () => toggle("grid")],
  more: ["m", () => $("more").hidden || turnPage()],
  all: ["a", () => inGrid() && choose(ui.photos, ui.chosen.size < ui.photos.filter((photo) => !photo.lost).length)],
};
fill($("views"), Object.entries(VIEWS).map(([view, [title]]) => el("button", { value: view, onclick: () => view === "like" || go(view) }, title)));
for (const [id, [, action]] of Object.entries(ACTIONS)) $(id).onclick = action;

addEventListener("keydown", (event) => {
  const dialog = document.querySelector("dialog[open]"), key = event.key.toLowerCase();
  if (event.target.matches(key.startsWith("arrow") ? "input, select" : "input") || event.altKey || (dialog && dialog.id !== "closer")) return;
  // By its place too, since some keyboards need Shift for a digit.
  const label = names()[CLASS_KEYS.indexOf(/^Digit\d$/.test(event.code) ? event.code[5] : key)];
  let action = label ? () => give(label) : Object.values(ACTIONS).find(([own]) => own === key)?.[1];
  if (event.ctrlKey || event.metaKey) action = key === "z" ? undo : null;
  if (dialog) action = (label && !inGrid()) || key === "z" ? () => (dialog.close(), label && give(label)) : null;
  else if (key.startsWith("arrow") && inGrid()) action = () => move(event.key);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) action();
});

$("of").onchange = () => go(ui.view, $("of").value);
$("setup").onsubmit = (event) => {
  event.preventDefault();
  send("classes", { names: [$("first").value, $("second").value], old: "" });
};
$("new-class").onsubmit = async (event) => {
  event.preventDefault();
  if (!(await send("classes", { names: [$("new-name").value], old: "" }))) return;
  event.target.reset();
  event.target.querySelector("button").focus(); // out of the field, so that the keys answer again
};

/** Keeps the figures fresh, and notices a server that has stopped. The photos on show stay put. */
async function poll() {
  for (await send("state"); ; await pause(state.finish.doing ? 300 : 1000)) {
    if (ui.busy) continue;
    const ticket = ui.ticket;
    try {
      const answer = await request(address("state")), changed = answer.classes.map((one) => one.name).join() !== names().join();
      if ($("trouble").dataset.gone || (state.problem && !answer.problem)) trouble(null);
      if (ticket !== ui.ticket) continue;
      if (!ui.photos.length || changed) await send("state");
      else showState(answer);
    } catch (error) {
      trouble(error);
    }
  }
}
