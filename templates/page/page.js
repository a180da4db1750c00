const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** Tells whatever has folded or filtered the element away to show it. */
const reveal = (element) => element?.dispatchEvent(new Event("reveal", { bubbles: true }));
const unlight = () => all(".linked, .via").forEach((element) => element.classList.remove("linked", "via"));

/** Shows what a link leads to and, in a tree, the path to it. */
function light(id) {
  const target = byId(id);
  unlight();
  reveal(target);
  if (!target || target.matches("section")) return;
  target.classList.add("linked");
  for (let node = target.closest(".node"); node; node = node.parentElement.closest(".node")) node.classList.add("via");
}

// Following a link may unfold or unfilter the page, so Back returns to the link, not to a height.
const links = () => all("a");
addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  const row = link.closest("tr")?.id;
  history.replaceState({ row, place: links().indexOf(link), top: link.getBoundingClientRect().top }, "");
  light(link.hash.slice(1));
});
addEventListener("hashchange", () => {
  light(location.hash.slice(1));
  const { row, place, top } = history.state ?? {};
  const link = row ? byId(row).querySelector("a") : links()[place];
  if (!link) return;
  reveal(link.closest("tr, .card"));
  link.focus({ preventScroll: true });
  scrollBy(0, link.getBoundingClientRect().top - top);
});
addEventListener("pageshow", () => light(location.hash.slice(1)));
addEventListener("submit", (event) => event.preventDefault());
addEventListener("beforeprint", () => all("details").forEach((details) => (details.open = true)));
for (const details of all("details")) details.addEventListener("reveal", () => (details.open = true));
