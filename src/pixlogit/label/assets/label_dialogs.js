function lookCloser(photo) {
  $("closer-name").textContent = photo.name;
  fill($("closer-view"), el("img", { src: address(`photo/${photo.id}`, { size: "full" }), alt: photo.name, onclick: () => $("actual").click() }));
  $("closer").showModal();
}

$("actual").onclick = () => {
  const view = $("closer-view");
  $("actual").setAttribute("aria-pressed", view.classList.toggle("actual"));
  view.scrollTo((view.scrollWidth - view.clientWidth) / 2, (view.scrollHeight - view.clientHeight) / 2);
};

function askForName(old, count) {
  const rename = (name) => ($("renaming").close(), send("classes", { names: [name], old }));
  const others = names().filter((name) => name !== old), merges = () => others.some((name) => name.toLowerCase() === $("renamed").value.trim().toLowerCase());
  $("renaming-title").textContent = old;
  fill($("class-names"), others.map((value) => el("option", { value })));
  $("renamed").value = old;
  ($("renamed").oninput = () => ($("do-rename").textContent = merges() ? "Merge" : "Rename"))();
  $("rename").onsubmit = (event) => (event.preventDefault(), rename($("renamed").value));
  Object.assign($("remove"), { hidden: count > 0, onclick: () => rename("") });
  $("renaming").showModal();
  $("renamed").select();
}

$("keep").onclick = () => $("renaming").close();

async function addFiles(files) {
  const faults = [];
  for (const [done, file] of files.entries()) {
    $("read").textContent = `Adding ${number(done + 1)} of ${number(files.length)}…`;
    try {
      if (file.size > 64e6) throw new Error("it has over 64 MB");
      await request(address("add", { name: file.name }), { method: "POST", body: file });
    } catch (error) {
      faults.push(`${file.name}: ${error.message}`);
    }
  }
  say(`Added ${counted(files.length - faults.length, "photo")}.`);
  trouble(faults.length ? new Error(`${counted(faults.length, "file")} could not be added. ${faults.slice(0, 3).join("; ")}`) : null);
}

onDrop(addFiles);
$("choose").onclick = () => $("files").click();
$("files").onchange = () => addFiles([...$("files").files]).then(() => ($("files").value = ""));

const camera = new Camera($("video"));
const BURST = 8;

/** Frames a moment apart, which the server keeps in one group. */
async function record(label) {
  const burst = Date.now(), tokens = [], buttons = $("bursts").querySelectorAll("button");
  if (buttons[0].ariaDisabled === "true") return;
  buttons.forEach((button) => disable(button, true));
  try {
    for (let frame = 1; frame <= (label ? BURST : 1) && camera.stream; frame++) {
      $("filmed").textContent = label ? `Recording ${label}: ${frame} of ${BURST}. Move it a little.` : "";
      const query = { name: `frame-${frame}`, burst, label };
      tokens.push((await request(address("add", query), { method: "POST", body: await camera.frame() })).undo);
      await pause(200);
    }
    $("filmed").textContent = label ? `Saved as ${label}. Change the subject or the scene before the next burst.` : "Added to the pile.";
  } catch (error) {
    $("filmed").textContent = `That was not saved. ${error.message}`;
  }
  if (label && tokens.length) remember(tokens);
  buttons.forEach((button) => disable(button, false));
}

$("open-camera").onclick = async () => {
  fill($("live"));
  fill($("bursts"));
  $("filmed").textContent = "Starting the camera…";
  $("filming").showModal();
  try {
    await camera.start();
  } catch (error) {
    return ($("filmed").textContent = error.message);
  }
  if (!$("filming").open) return camera.stop();
  $("filmed").textContent = "Record a short burst of what the camera sees. Each class needs several.";
  fill($("bursts"), names().map((name) => el("button", { className: "answer", style: colour(name), onclick: () => record(name) }, `Record ${name}`)),
    el("button", { onclick: () => record("") }, "Add one, unlabelled"));
  camera.watch(async (frame) => fill($("live"), bars(await request(address("try"), { method: "POST", body: frame }).catch(() => []))));
};
$("filming").onclose = () => camera.stop();

async function act(path, query) {
  try {
    showState(await request(address(path, query), { method: "POST" }));
    trouble(null);
    if (!$("finishing").open) $("finishing").showModal();
  } catch (error) {
    $("finishing").close();
    trouble(error);
  }
}

$("finish").onclick = () => act("finish", { reuse: "" });
$("show-last").onclick = () => $("finishing").showModal();

const MOST_NAMED = 200;

function drawFinish() {
  const { doing, done, error, verdict, advice, model, report, yes, predictions, counts, sorted, not_copied: lost } = state.finish;
  const link = (kind, text, className) => el("a", { className: `button ${className}`, href: address(`result/${kind}`), download: "" }, text);
  const titles = { use: "You can use it.", caution: "Use it with caution.", stop: "Do not use it yet." };
  redraw($("finished"), state.finish, () => [
    model && el("p", { className: `verdict ${verdict.level}` }, el("b", {}, titles[verdict.level]), ` ${verdict.message}`),
    model && advice && el("p", {}, `To measure it better, ${advice[0].toLowerCase()}${advice.slice(1)}`),
    model && yes && el("p", {}, `Its probabilities are those of '${yes}'.`),
    model && el("div", { className: "row" },
      link("model", "Download the model", "primary"),
      predictions && link("predictions", "Download a table of the pile", ""),
      el("button", { className: doing ? "waiting" : "", "aria-disabled": Boolean(doing), onclick: () => doing || act("sort") }, sorted ? "Sort again" : "Make sorted copies")),
    doing && el("p", {}, `${doing}… `, el("progress", done === null ? {} : { value: done })),
    error && el("p", { className: "trouble" }, error),
    predictions && el("p", { className: "soft" }, `The pile: ${counts.map(([name, count]) => `${number(count)} ${name}`).join(", ")}. The model is also saved as ${model}.`),
    sorted && el("p", {}, `The copies are in ${sorted}.`),
    sorted && lost.length > 0 && el("details", { open: lost.length <= 5 },
      el("summary", {}, `${counted(lost.length, "photo")} could not be copied`),
      el("ul", {}, lost.slice(0, MOST_NAMED).map(([name, why]) => el("li", {}, `${name}: ${why}`)))),
  ]);
  $("last").hidden = !model;
  if (model) $("last-verdict").textContent = `The last Finish made ${model.split(/[\\/]/).at(-1)}. ${titles[verdict.level]}`;
  $("report").hidden = !report;
  const shown = report && `${report} ${state.finish.version}`;
  if (shown && $("report").shown !== shown) Object.assign($("report"), { shown, src: address("result/report", { shown }) });
}

poll();
