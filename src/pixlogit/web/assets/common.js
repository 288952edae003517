"use strict";

const $ = (id) => document.getElementById(id);

/** An element. Strings among its children become text, never markup. */
function el(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("aria-") || name === "role" || name === "style") node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat().filter(Boolean);
const fill = (node, ...children) => node.replaceChildren(...present(children));
const percent = (share) => `${Math.round(100 * share)}%`;
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

class Unreachable extends Error {}

/** The server's JSON. Throws its reason if it refuses. */
async function request(url, options, onHeaders) {
  let response;
  try {
    response = await fetch(url, options);
  } catch {
    throw new Unreachable("The server has stopped.");
  }
  onHeaders?.(response.headers);
  const answer = await response.json().catch(() => ({ error: `The server failed (${response.status}). The terminal says why.` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

/** Pairs of a name and a share, as bars. */
function bars(shares) {
  return shares.map(([name, share]) =>
    el("div", { className: "bar" }, el("span", {}, name), el("meter", { value: share, "aria-label": name }), el("span", {}, percent(share))));
}

/** Calls `take` with the files that are dropped anywhere on the page, also those inside folders. */
function onDrop(take) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
  addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => (item.webkitGetAsEntry()?.isDirectory ? filesIn(item.webkitGetAsEntry()) : item.getAsFile()));
    take((await Promise.all(found)).flat());
  });
}

async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader(), files = [];
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const inner of some) files.push(...(await filesIn(inner)));
  }
  return files;
}

class Camera {
  constructor(video) {
    this.video = video;
    this.stream = null;
  }

  async start() {
    if (!navigator.mediaDevices) throw new Error("The browser allows a camera only on localhost or over HTTPS.");
    try {
      this.stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: { ideal: 1280 } } });
    } catch (error) {
      throw new Error(error.name === "NotAllowedError" ? "The browser was not allowed to use the camera." : "No camera could be started.");
    }
    this.video.srcObject = this.stream;
    await this.video.play();
  }

  stop() {
    this.stream?.getTracks().forEach((track) => track.stop());
    this.stream = this.video.srcObject = null;
  }

  frame() {
    const canvas = el("canvas", { width: this.video.videoWidth, height: this.video.videoHeight });
    canvas.getContext("2d").drawImage(this.video, 0, 0);
    return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
  }

  /** Hands over one frame after another, until it is stopped. */
  async watch(take) {
    for (const stream = this.stream; stream && this.stream === stream; await pause(100)) {
      const frame = await this.frame();
      if (frame) await take(frame);
    }
  }
}
