// Pages work without this. It adds local times, live regions and care with forms.

const REFRESH_MS = 1500;
const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time[data-local]")) {
    time.textContent = localTime.format(new Date(time.dateTime));
  }
}

function onSubmit(event) {
  const form = event.target;
  const isRepeat = form.hasAttribute("aria-busy");
  if (isRepeat || (form.dataset.confirm && !confirm(form.dataset.confirm))) {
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

function showCurrentTab() {
  const tab = document.querySelector(".tabs [aria-current]");
  tab?.parentElement.scrollTo({ left: tab.offsetLeft - tab.parentElement.clientWidth / 2 });
}

function isInUse(region) {
  const chosen = getSelection();
  return region.contains(document.activeElement) || (!chosen.isCollapsed && region.contains(chosen.anchorNode));
}

function update(region, fresh) {
  const open = new Set([...region.querySelectorAll("details[open] > summary")].map((each) => each.textContent));
  for (const summary of fresh.querySelectorAll("details > summary")) {
    summary.parentElement.open = open.has(summary.textContent);
  }
  showLocalTimes(fresh);
  region.replaceWith(fresh);
}

async function refresh() {
  const regions = document.querySelectorAll("[data-live]");
  if (!regions.length) return;
  // While the service restarts, the page stays as it is.
  const reply = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (reply?.ok) {
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const region of regions) {
      const fresh = page.getElementById(region.id);
      if (fresh?.dataset.live !== region.dataset.live) {
        location.replace(location.pathname + location.search);
        return;
      }
      if (!isInUse(region)) update(region, fresh);
    }
  }
  setTimeout(refresh, REFRESH_MS);
}

document.addEventListener("submit", onSubmit);
addEventListener("pageshow", () => {
  for (const form of document.forms) form.removeAttribute("aria-busy");
});
showLocalTimes(document);
showCurrentTab();
showFailure();
setTimeout(refresh, REFRESH_MS);
