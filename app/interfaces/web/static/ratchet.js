// Pages work without this. It adds local times, live updates, tables for phones and care with forms.

const REFRESH_MS = 1500;
const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time[data-local]")) {
    time.textContent = localTime.format(new Date(time.dateTime));
  }
}

// On a phone, a row of a wide table is shown as a list, which needs these names.
function labelCells(root) {
  for (const table of root.querySelectorAll("table:has(th:nth-child(4), td.wide:nth-last-child(3))")) {
    const names = [...table.tHead.rows[0].cells].map((cell) => (cell.children.length ? "" : cell.textContent));
    table.classList.add("labelled");
    for (const cell of table.querySelectorAll(":scope > tbody > tr > td")) {
      if (!cell.textContent.trim() && !cell.querySelector("meter, progress, input, svg")) continue;
      cell.dataset.label = cell.colSpan > 1 ? "" : (names[cell.cellIndex] ?? "");
    }
  }
}

function onSubmit(event) {
  const form = event.target;
  const isRepeat = form.hasAttribute("aria-busy");
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (isRepeat || (question && !confirm(question))) {
    event.preventDefault();
    return;
  }
  if (form.elements._zone) {
    form.elements._zone.value = localTime.resolvedOptions().timeZone;
    form.setAttribute("aria-busy", "true");
  }
}

function showFailure() {
  const form = document.querySelector("form[data-failed]");
  form?.scrollIntoView({ block: "nearest" });
  form?.querySelector("[aria-invalid]")?.focus();
}

// What tells a node from its siblings, in two versions of a page.
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const names = ["id", "class", "name", "data-load"].map((name) => node.getAttribute(name));
  return [node.nodeName, ...names, node.querySelector(":scope > header h2")?.textContent].join();
}

// Changes only what differs, so that focus, selection, open folds and typed text all stay.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-kept], [data-load], [aria-busy]")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const left = [...old.childNodes].filter((node) => !node.matches?.(".notice[data-kept]"));
  for (const child of [...fresh.childNodes]) {
    const wanted = identity(child);
    // Text is matched only in place, or the space between two elements would match any later one.
    const at = left.findIndex((node, index) => (child instanceof Element || !index) && identity(node) === wanted);
    if (at < 0) {
      old.insertBefore(child, left[0] ?? null);
      continue;
    }
    for (const gone of left.splice(0, at)) gone.remove();
    update(left.shift(), child);
  }
  for (const gone of left) gone.remove();
}

async function fetchPage(url) {
  const reply = await fetch(url).catch(() => null);
  // While the service restarts, or once the session has ended, the page stays as it is.
  if (!reply?.ok || reply.redirected) return null;
  const page = new DOMParser().parseFromString(await reply.text().catch(() => ""), "text/html");
  showLocalTimes(page);
  labelCells(page);
  return page.getElementById("content");
}

// A part that is slow to work out has a page of its own, and is brought in from there.
async function loadParts() {
  for (const part of document.querySelectorAll("[data-load]:not([data-asked])")) {
    part.dataset.asked = "";
    const loaded = (await fetchPage(part.dataset.load))?.querySelector("[data-part]");
    if (loaded) part.replaceChildren(...loaded.childNodes);
  }
}

async function refresh() {
  if (!document.querySelector("[data-live]")) return;
  const fresh = document.hidden ? null : await fetchPage(location.href);
  if (fresh) {
    update(document.getElementById("content"), fresh);
    loadParts();
  }
  setTimeout(refresh, REFRESH_MS);
}

document.addEventListener("submit", onSubmit);
addEventListener("pageshow", () => {
  for (const form of document.forms) form.removeAttribute("aria-busy");
});
showLocalTimes(document);
labelCells(document);
showFailure();
loadParts();
setTimeout(refresh, REFRESH_MS);
