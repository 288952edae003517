for (const button of document.querySelectorAll(".zoom")) {
  button.addEventListener("click", () => {
    const dialog = document.body.appendChild(document.createElement("dialog"));
    dialog.append(...button.cloneNode(true).children);
    dialog.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => dialog.remove());
    dialog.showModal();
  });
}

// Nobody can unfold a list on paper.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});

for (const link of document.querySelectorAll("#overview a")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).closest("details").open = true));
}
