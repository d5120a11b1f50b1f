// Ask selection, sorting, links and keyboard shortcuts for one call's report. The page is also readable without JavaScript.

// Marks only the ask `number` (a 1-based string) of `exchange` and its evidence. If `number` is null, marks all.
function selectAsk(exchange, number) {
  const buttons = [...exchange.querySelectorAll(".asks button")];
  for (const button of buttons) button.ariaPressed = String(button.value === number);
  for (const mark of exchange.querySelectorAll("mark[data-asks]")) {
    const asks = mark.dataset.asks.split(" ");
    mark.classList.toggle("inactive", number !== null && !asks.includes(number));
    mark.dataset.defaultStatus ??= mark.dataset.status; // Evidence that asks share has the least answered status.
    mark.dataset.status = asks.includes(number) ? buttons[number - 1].dataset.status : mark.dataset.defaultStatus;
  }
}

function handleAskClick({ target }) {
  const control = target.closest(".asks button, .question mark[data-asks]");
  if (!control || (control.matches("mark") && !getSelection().isCollapsed)) return; // The reader is selecting text.
  const exchange = control.closest(".exchange");
  const number = control.value ?? control.dataset.asks.split(" ")[0];
  const isSelected = exchange.querySelector('.asks [aria-pressed="true"]')?.value === number;
  selectAsk(exchange, isSelected ? null : number);
  if (!isSelected) exchange.querySelector(".answer mark:not(.inactive)")?.scrollIntoView({ block: "nearest" });
}

function attachCallControls(call) {
  const list = call.querySelector(".list");
  list.addEventListener("click", handleAskClick);
  if (!call.querySelector(".filters")) return;

  const filters = attachCallFilters(call);
  const openAsks = call.querySelector(".open-asks");
  if (openAsks) attachCopyButton(openAsks, filters.describe);

  const exchanges = [...list.children];
  const controls = call.querySelector(".exchange-controls");
  controls.querySelector("select").addEventListener("change", ({ target }) => {
    list.append(...(target.value ? exchanges.toSorted((a, b) => b.dataset.evasion - a.dataset.evasion) : exchanges));
  });
  controls.hidden = false;

  call.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#exchange-"]');
    if (!link) return;
    event.preventDefault(); // The dashboard routes by the URL fragment.
    const exchange = call.querySelector(link.getAttribute("href"));
    if (!exchange) return;
    if (exchange.hidden) filters.clear();
    selectAsk(exchange, link.dataset.ask ?? null);
    exchange.focus({ preventScroll: true });
    exchange.scrollIntoView();
  });
}

// J and K step through the exchanges that are shown, and / goes to the search box.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
  if (event.key === "/") {
    event.preventDefault();
    [...document.querySelectorAll("[type=search]")].find((box) => box.offsetParent)?.focus();
  } else if (event.key === "j" || event.key === "k") {
    const shown = [...document.querySelectorAll(".exchange:not([hidden])")];
    const next = shown[shown.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1)];
    next?.focus({ preventScroll: true });
    next?.scrollIntoView();
  }
});

document.querySelectorAll(".call").forEach(attachCallControls);
