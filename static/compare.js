// Keeps the agents that are ticked for comparison in the address, and in every link that goes on with the search.

/** @type {HTMLFormElement} */
const form = document.querySelector(".finder");

/**
 * @param {string} address
 * @param {string[]} ids
 * @returns {string}
 */
function withPicks(address, ids) {
  const url = new URL(address);
  url.searchParams.delete("id");
  for (const id of ids) url.searchParams.append("id", id);
  return url.href;
}

function carryPicks() {
  const ids = new FormData(form).getAll("id").map(String);
  /** @type {NodeListOf<HTMLAnchorElement>} */
  const links = form.querySelectorAll("a[data-picks]");
  for (const link of links) link.href = withPicks(link.href, ids);
  history.replaceState(history.state, "", withPicks(location.href, ids));
  /** @type {HTMLElement} */
  const tally = form.querySelector(".tray [role=status]");
  const excess = ids.length - Number(tally.dataset.most);
  tally.textContent = `${ids.length} ticked${excess > 0 ? `, which is ${excess} too many` : ""}.`;
}

form.addEventListener("change", ({ target }) => target instanceof HTMLInputElement && target.name === "id" && carryPicks());
// Back can restore ticks with no change event.
addEventListener("pageshow", () => form.querySelector("[name=id]:checked") && carryPicks());
