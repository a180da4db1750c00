const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** Tells whatever has folded or filtered the element away to show it. */
const reveal = (element) => element?.dispatchEvent(new Event("reveal", { bubbles: true }));
const revealTarget = () => reveal(byId(location.hash.slice(1)));

addEventListener("click", (event) => reveal(byId(event.target.closest("a")?.hash.slice(1))));
addEventListener("hashchange", revealTarget);
addEventListener("pageshow", revealTarget);
addEventListener("submit", (event) => event.preventDefault());
addEventListener("beforeprint", () => all("details").forEach((details) => (details.open = true)));
for (const details of all("details")) details.addEventListener("reveal", () => (details.open = true));
