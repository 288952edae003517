// The reader's work, kept in the browser. Storage may be forbidden or full, and the page must work without it.

const storageKey = (name) => `pixlogit ${name} ${location.pathname}`; // pages opened as files may share one store

function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(storageKey(name)));
  } catch {
    return null;
  }
}

// What the reader has not changed is not kept, or it would mask the original of a newer lesson.
function keep(name, value, original) {
  try {
    if (`${value}` === `${original}`) localStorage.removeItem(storageKey(name));
    else localStorage.setItem(storageKey(name), JSON.stringify(value));
  } catch {}
}
