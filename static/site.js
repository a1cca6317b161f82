// What a script adds to pages that work without one: suggestions, copy buttons and a skill filter.

const SUGGEST_AFTER_MS = 120;
/** The path that the registry is served under, which is empty at the root of a host. */
const PREFIX = new URL("..", import.meta.url).pathname.slice(0, -1);

function element(name, properties) {
  return Object.assign(document.createElement(name), properties);
}

/** Makes the search box a combobox, as the ARIA practices describe one. */
function addSuggestions(input) {
  const list = element("ul", { id: "suggestions", className: "suggestions", role: "listbox", ariaLabel: "Suggestions" });
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list" });
  input.setAttribute("aria-controls", list.id);
  input.after(list);
  let timer, request, active;

  function activate(option) {
    if (active) active.ariaSelected = "false";
    active = option;
    if (active) active.ariaSelected = "true";
    input.setAttribute("aria-activedescendant", active?.id ?? "");
  }

  function optionFor({ kind, text, href }, place) {
    const option = element("li", { id: `suggestion-${place}`, role: "option", onclick: () => location.assign(PREFIX + href) });
    option.append(element("bdi", { textContent: text }), element("small", { textContent: kind }));
    return option;
  }

  function show(suggestions) {
    activate(null);
    list.replaceChildren(...suggestions.map(optionFor));
    list.hidden = suggestions.length === 0;
    input.ariaExpanded = String(!list.hidden);
  }

  function close() {
    clearTimeout(timer);
    request?.abort();
    show([]);
  }

  async function suggest() {
    request = new AbortController();
    try {
      // The page's own tag or category, and the form's filters, confine the suggestions.
      const url = new URL(input.dataset.api ?? `${PREFIX}/suggestions`, location);
      for (const [name, value] of new FormData(input.form)) url.searchParams.append(name, value);
      url.searchParams.set("q", input.value.slice(0, 100));
      const response = await fetch(url, { signal: request.signal });
      show(response.ok ? await response.json() : []);
    } catch {
      // Overtaken by more typing, or offline. The form still works.
    }
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    request?.abort();
    activate(null);
    timer = setTimeout(input.value.trim() ? suggest : close, SUGGEST_AFTER_MS);
  });
  input.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing) return;
    if (event.key === "ArrowDown") activate(active ? active.nextSibling : list.firstChild);
    else if (event.key === "ArrowUp") activate(active ? active.previousSibling : list.lastChild);
    else if (event.key === "Escape") close();
    else if (event.key === "Enter" && active) active.click();
    else return;
    event.preventDefault();
  });
  input.addEventListener("blur", close);
  // Keeps the focus in the box, so that the list is still there for the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  close();
}

function addCopyButton(block) {
  const code = block.querySelector("code");
  const button = element("button", { type: "button", textContent: "Copy", ariaLive: "polite" });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages on plain HTTP.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  block.append(button);
}

function addSkillFilter(input) {
  const more = document.querySelector(".skills .more");
  const tally = document.querySelector(".skills .tally");
  const skills = [...document.querySelectorAll(".skill")].map((skill) => [skill, skill.textContent.toLowerCase()]);
  input.hidden = false;
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const [skill, text] of skills) skill.hidden = !words.every((word) => text.includes(word));
    more.open = more.firstElementChild.hidden = words.length > 0;
    const shown = skills.filter(([skill]) => !skill.hidden).length;
    tally.textContent = more.open ? `${shown} of ${skills.length} skills match.` : "";
  });
}

document.querySelectorAll(".search [name=q]").forEach(addSuggestions);
document.querySelectorAll("[data-copy]").forEach(addCopyButton);
document.querySelectorAll(".skill-filter").forEach(addSkillFilter);

// A double click presses a button once, whatever the first click has put in its place.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
// Back can bring a page out of memory, whose forms have been sent or whose session has ended.
addEventListener("pageshow", (event) => event.persisted && document.querySelector("[name=_form]") && location.reload());
