// Replace the HTML of a part, and keep the user's focus and scroll positions in it.

const scrolled = new Set();
document.addEventListener("scroll", ({ target }) => scrolled.add(target), { capture: true });

export function swap(section, html, mounted) {
  const focused = section.contains(document.activeElement) && finder(section, document.activeElement);
  const positions = [...scrolled]
    .filter((element) => section.contains(element))
    .map((element) => [finder(section, element), element.scrollLeft, element.scrollTop]);

  section.innerHTML = html;
  section.hidden = !html.trim();
  for (const element of scrolled) if (!element.isConnected) scrolled.delete(element);
  for (const [find, left, top] of positions) find()?.scrollTo(left, top);
  mounted?.(section);

  // A part may have placed the focus itself.
  if (!focused || document.activeElement !== document.body) return;
  focused()?.focus({ preventScroll: true });
  if (document.activeElement === document.body) {
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
  }
}

/** Returns a function that finds the element's successor: by its id, or else by its place. */
function finder(section, element) {
  if (element.id) return () => document.getElementById(element.id);
  const path = [];
  for (let inner = element; inner !== section; inner = inner.parentElement) {
    path.unshift([...inner.parentElement.children].indexOf(inner));
  }
  return () => {
    const successor = path.reduce((parent, index) => parent?.children[index], section);
    const isAlike = successor?.tagName === element.tagName && successor.dataset.edit === element.dataset.edit;
    return isAlike ? successor : null;
  };
}
