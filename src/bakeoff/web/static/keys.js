import { follow } from "./navigation.js";

const ROWS = "#cases > tbody > tr";

async function move(step) {
  const rows = [...document.querySelectorAll(ROWS)];
  const current = document.activeElement.closest(ROWS) ?? rows.find((row) => row.ariaCurrent);
  let next = rows[current ? rows.indexOf(current) + step : 0];
  const beyond = document.querySelector(step > 0 ? "[rel=next]" : "[rel=prev]");
  if (!next && current && beyond) {
    await follow(beyond.getAttribute("href"));
    next = [...document.querySelectorAll(ROWS)].at(step > 0 ? 0 : -1);
  }
  next?.focus();
  if (next && document.getElementById("panel")) follow(next.dataset.open);
}

function closeMenu() {
  const menu = document.querySelector(".menu[open]");
  menu?.removeAttribute("open");
  menu?.querySelector("summary").focus();
  return Boolean(menu);
}

// An element takes a key by naming it in `data-key`.
export function press(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape" && (document.querySelector(":popover-open") || closeMenu())) return;
  if (target.matches("input, select")) {
    if (key === "Escape") target.blur();
    return;
  }
  const taker = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key.split(" ").includes(key));
  if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "Enter" && target.dataset.open) follow(target.dataset.open);
  else if (key === "?") document.getElementById("keys").togglePopover();
  else if (!taker || event.repeat) return;
  else if (taker.matches("input")) {
    taker.focus();
    taker.select();
  } else taker.click();
  event.preventDefault();
}
