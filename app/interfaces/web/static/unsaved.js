// Saves what was typed into a dataset's form before a link or another form leaves the page.

const edited = document.querySelector("[name=_version]")?.form;
let isLeaving = false;

function isChanged(input) {
  if (input instanceof HTMLSelectElement) return !input.selectedOptions[0].defaultSelected;
  return input.matches("textarea, [type=text]") && input.value !== input.defaultValue.replaceAll(/\r\n?/g, "\n");
}

function hasChanges() {
  return Boolean(edited) && !isLeaving && [...edited.elements].some(isChanged);
}

async function saveThen(leave) {
  if (edited.hasAttribute("aria-busy")) return;
  edited.setAttribute("aria-busy", "true");
  const body = new URLSearchParams([...new FormData(edited), ["_button", "save"]]);
  const reply = await fetch(location.href, { method: "POST", body, redirect: "manual" }).catch(() => null);
  edited.removeAttribute("aria-busy");
  if (!reply) {
    alert("Ratchet cannot be reached, so your changes are not saved yet. Try again.");
  } else if (reply.type === "opaqueredirect") {
    isLeaving = true;
    leave();
  } else {
    // Sent in the usual way, the form comes back with the reason and all that was typed.
    edited.requestSubmit([...edited.elements].find((each) => each.matches("[name=_button][value=save]")));
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([href^='#'], [data-discards])");
  if (event.target.closest("a[data-discards]")) isLeaving = true;
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || !hasChanges()) return;
  event.preventDefault();
  saveThen(() => location.assign(link.href));
});

// In the capturing phase, so that it comes before the page's own care with forms.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form === edited || form.closest("[data-discards]") || !hasChanges()) return;
  event.preventDefault();
  event.stopPropagation();
  saveThen(() => form.requestSubmit(event.submitter));
}, true);

addEventListener("submit", (event) => {
  isLeaving ||= !event.defaultPrevented;
});
addEventListener("pageshow", () => {
  isLeaving = false;
});
// Only the browser can hold back its own buttons.
addEventListener("beforeunload", (event) => {
  if (hasChanges() || (!isLeaving && edited?.hasAttribute("data-failed"))) event.preventDefault();
});
