// The Python cell: a plain textarea over a coloured copy of its text, and the worker that runs it.
{
  const source = $("source");
  const results = $("results");
  const SYNTAX = /(#.*)|(""".*?"""|f?"[^"]*")|\b(def|return|for|in|if|elif|else|import|while|and|or|not|True|False|None)\b|(\b\d[\d.]*(?:e-?\d+)?)/g;
  let files = null;
  let worker = null;
  let current = null; // stands for the run in progress, so that one stopped while loading stays stopped

  function colour(faultyLine = 0) {
    const lines = source.value.split("\n").map((text, i) => {
      const line = document.createElement("div");
      line.className = i + 1 === faultyLine ? "faulty" : "";
      // With four groups in the pattern, split gives plain text, then each group, in turn.
      text.split(SYNTAX).forEach((piece, k) => {
        if (!piece) return;
        const className = ["", "comment", "string", "keyword", "literal"][k % 5];
        line.append(Object.assign(document.createElement("span"), { className, textContent: piece }));
      });
      return line;
    });
    $("shown").replaceChildren(...lines);
    const faulty = lines[faultyLine - 1];
    if (faulty) source.closest(".editor").scrollTop = faulty.offsetTop - 80;
  }

  function edited() {
    colour();
    keep("code", source.value, source.defaultValue);
  }

  function showError(error) {
    write({ error });
    if (error) results.scrollTop = results.scrollHeight; // a traceback names the fault in its last line
  }

  async function download(name) {
    const response = await fetch(settings.pyodide.url + name);
    if (!response.ok) throw new Error(`${name}: status ${response.status}`);
    return response.blob();
  }

  async function unpack(name) {
    const packed = await fetch(`data:;base64,${window.packedPyodide[name]}`);
    return new Response(packed.body.pipeThrough(new DecompressionStream("gzip"))).blob();
  }

  async function getFiles() {
    const { copy, files: names } = settings.pyodide;
    if (copy) {
      await new Promise((onload, reject) => {
        const onerror = () => reject(new Error(`${decodeURIComponent(copy)} is not beside this page`));
        document.head.append(Object.assign(document.createElement("script"), { src: copy, onload, onerror }));
      });
    }
    const blobs = await Promise.all(names.map(copy ? unpack : download));
    return Object.fromEntries(names.map((name, i) => [name, blobs[i]]));
  }

  function setRunning(running, status) {
    const [idle, active] = running ? [$("run"), $("stop")] : [$("stop"), $("run")];
    active.disabled = false;
    if (document.activeElement === idle) active.focus({ preventScroll: true }); // a disabled button drops the focus
    idle.disabled = true;
    current = running ? {} : null;
    write({ status });
  }

  function stop(status) {
    worker?.terminate();
    worker = null;
    setRunning(false, status);
  }

  function fail(reason) {
    const advice = settings.pyodide.copy
      ? "Keep the two files together, and use a recent browser."
      : "The first run needs a network and a recent browser. For a page that needs no network, see pixlogit lesson --help.";
    files = null;
    stop("Python is not running.");
    showError(`Python could not run (${reason}).\n\n${advice}`);
  }

  function receive({ data }) {
    if ("text" in data) $("output").append(data.text);
    if ("started" in data) write({ status: "Running…" });
    if ("broken" in data) fail(data.broken);
    if ("error" in data) {
      const line = Number([...data.error.matchAll(/File "cell", line (\d+)/g)].at(-1)?.[1] ?? 0);
      showError(data.error);
      colour(line);
      setRunning(false, data.error ? `Error on line ${line}.` : "Finished.");
    }
  }

  async function run() {
    if (current) return;
    setRunning(true, worker ? "Running…" : "Loading Python…");
    const mine = current;
    write({ output: "", error: "" });
    results.scrollIntoView({ block: "nearest" }); // not at the end, when the reader may have moved on
    try {
      files ??= await getFiles();
      if (current !== mine) return;
      if (!worker) {
        // Chromium refuses a module worker from a blob: address when the page is a file.
        worker = new Worker(`data:text/javascript,${encodeURIComponent($("worker").textContent)}`, { type: "module" });
        worker.onmessage = receive;
        worker.onerror = (event) => fail(event.message ?? "the worker did not start");
      }
      worker.postMessage({ files, source: source.value });
    } catch (error) {
      if (current === mine) fail(error.message);
    }
  }

  $("run").addEventListener("click", run);
  $("stop").addEventListener("click", () => stop("Stopped."));
  $("restore").addEventListener("click", () => {
    // As an edit where the browser allows it, so that Undo brings the reader's own code back.
    source.focus({ preventScroll: true });
    source.select();
    if (!document.execCommand("insertText", false, source.defaultValue)) source.value = source.defaultValue;
    source.setSelectionRange(0, 0);
    edited();
    if (!current) write({ status: "This is the lesson’s own code." });
    source.closest(".editor").scrollTo(0, 0);
  });
  source.addEventListener("input", edited);
  source.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    run();
  });
  addEventListener("pageshow", () => colour()); // after Back, the browser refills the textarea with no input event

  source.value = recall("code") ?? source.value;
  if (source.value !== source.defaultValue) $("status").prepend("Your edits were kept. ");
  colour();
}
