// Blind review by keyboard: a key presses the button that names it.

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const place = [...document.querySelectorAll("[data-keys]")].find((each) => each.dataset.keys.split(" ").includes(key));
  // While one choice is on its way, a second key would be about the same pair.
  if (!place || document.querySelector("form[aria-busy]")) return;
  event.preventDefault();
  place.querySelector("button").click();
});
