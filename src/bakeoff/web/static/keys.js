import { go } from "./navigation.js";

function move(step) {
  const rows = [...document.querySelectorAll("#cases > tbody > tr")];
  const current = document.activeElement.closest("#cases > tbody > tr") ?? rows.find((row) => row.ariaCurrent);
  const next = rows[current ? rows.indexOf(current) + step : 0];
  next?.focus();
  if (next && document.getElementById("panel")) go(next.dataset.open);
}

// An element takes a key by naming it in `data-key`.
export function press(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input, select")) {
    if (key === "Escape") target.blur();
    return;
  }
  const taker = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key.split(" ").includes(key));
  if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "Enter" && target.dataset.open) go(target.dataset.open);
  else if (key === "?") document.getElementById("keys").togglePopover();
  else if (!taker || event.repeat) return;
  else if (taker.matches("input")) taker.focus();
  else taker.click();
  event.preventDefault();
}
