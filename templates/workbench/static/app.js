// The page's parts, its selection and its tabs, and all its requests to the server.
import { notify, showError } from "./messages.js";
import { swap } from "./swap.js";

export { notify, showError };

const VERSION_HEADER = "Workbench-Version";
const POLL_MILLISECONDS = 1500;
const STALE = "The rules were changed elsewhere, so this was not applied. The page has caught up.";
const STOPPED = "The workbench has stopped, so nothing can be changed.";

const partOptions = new Map();
// For each section, the version and selection that it shows, and its latest request.
const shown = new Map();
const latestRequest = new Map();
const fieldsInFlight = new WeakSet();
const tabs = [...document.querySelectorAll("#top-bar [role=tab]")];
// The selection and the tab stand in the address, so that reloading keeps them.
const place = new URLSearchParams(location.hash.slice(1));

let version = null;
// How often the rules were changed elsewhere, and how many of those changes the page shows.
let foreignChanges = 0;
let foreignChangesShown = 0;
let tasksUnderWay = 0;
let lastPost = Promise.resolve();
let lastRefresh = Promise.resolve();

/** Registers a part. `mounted(section)` runs each time that its HTML has been replaced. */
export function part(name, options = {}) {
  partOptions.set(name, options);
}

export function selected() {
  return place.get("at");
}

export function select(id) {
  remember("at", id);
  document.dispatchEvent(new CustomEvent("select", { detail: id }));
  return loadParts();
}

export function showTab(name) {
  remember("tab", name);
  markTab();
  return loadParts();
}

/** Returns the reply as JSON or text, or throws `{error, option}`. */
export function get(path, parameters = {}, { quiet = false } = {}) {
  const query = String(new URLSearchParams(parameters));
  const reply = send(query ? `${path}?${query}` : path).then(({ body }) => body);
  return quiet ? reply : whileBusy(reply);
}

/** Sends a change, after any earlier ones, and brings the page up to date. */
export function post(path, body = {}) {
  const changesSeen = foreignChangesShown;
  const reply = lastPost.then(() => postNow(path, body, changesSeen));
  lastPost = reply.catch(() => {});
  return whileBusy(reply);
}

/** Applies edits and returns true, or shows the refusal beside `field` and returns false. */
export async function edit(edits, field = null) {
  if (field && fieldsInFlight.has(field)) return false; // a double click is one edit
  if (field) fieldsInFlight.add(field);
  showError(field, null);
  try {
    const { notes } = await post("edit", edits);
    notify(notes);
    return true;
  } catch (refusal) {
    if (!refusal.isStale) showError(field, refusal.error);
    return false;
  } finally {
    fieldsInFlight.delete(field);
  }
}

/** Fetches the visible parts again, or only the one that is named. */
export function refresh(name = null) {
  for (const section of shown.keys()) {
    if (!name || section.dataset.part === name) shown.delete(section);
  }
  return catchUp();
}

function catchUp() {
  lastRefresh = lastRefresh.then(loadState).catch(report);
  return whileBusy(lastRefresh);
}

async function loadState() {
  const before = selected();
  const state = await get("state", { at: before ?? "" });
  if (version !== null && state.version > version) foreignChanges += 1;
  version = Math.max(version, state.version);
  const hasMoved = selected() === before && state.selected !== before;
  if (hasMoved) remember("at", state.selected);
  await loadParts();
  foreignChangesShown = foreignChanges;
  if (hasMoved) document.dispatchEvent(new CustomEvent("select", { detail: selected() }));
}

async function postNow(path, body, changesSeen) {
  const headers = { "Content-Type": "application/json", [VERSION_HEADER]: version };
  try {
    // What the user asked for was meant for the rules that the page showed at that moment.
    if (changesSeen !== foreignChanges) throw { error: STALE, option: null, isStale: true };
    const reply = await send(path, { method: "POST", headers, body: JSON.stringify(body) });
    if (reply.version !== version) {
      version = reply.version;
      notify([]);
      await catchUp();
    }
    return reply.body;
  } catch (refusal) {
    if (refusal.isStale) {
      await catchUp();
      showError(null, refusal.error);
    }
    throw refusal;
  }
}

async function send(url, options) {
  const response = await fetch(url, options).catch(() => null);
  // A server that refuses the token is another one, started on the same port.
  const hasStopped = !response || response.status === 403;
  document.getElementById("stopped").hidden = !hasStopped;
  if (hasStopped) throw { error: STOPPED, option: null };
  if (response.status === 413) throw { error: "That is too long to send.", option: null };
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const body = await (isJson ? response.json() : response.text());
  if (response.status === 409) throw { error: STALE, option: null, isStale: true };
  if (!response.ok) throw isJson ? body : { error: body };
  return { body, version: Number(response.headers.get(VERSION_HEADER)) };
}

function loadParts() {
  if (version === null) return Promise.resolve();
  const sections = [...document.querySelectorAll("[data-part]")];
  const visible = sections.filter((section) => !section.closest("[role=tabpanel][hidden]"));
  return whileBusy(Promise.all(visible.map((section) => loadPart(section).catch(report))));
}

async function loadPart(section) {
  const name = section.dataset.part;
  const { followsSelection, mounted } = partOptions.get(name) ?? {};
  const wanted = followsSelection ? `${version} ${selected()}` : `${version}`;
  if (shown.get(section) === wanted) return;
  shown.set(section, wanted);
  const request = get(name, { at: selected() });
  latestRequest.set(section, request);
  const html = await request.catch((failure) => {
    shown.delete(section);
    throw failure;
  });
  if (latestRequest.get(section) === request) swap(section, html, mounted);
}

function report(failure) {
  if (failure instanceof Error) reportError(failure);
  else if (failure.error !== STOPPED) showError(null, failure.error);
}

async function whileBusy(promise) {
  tasksUnderWay += 1;
  document.body.setAttribute("aria-busy", "true");
  try {
    return await promise;
  } finally {
    // Later, so that the page stays busy between one request and the next that it leads to.
    setTimeout(() => {
      tasksUnderWay -= 1;
      document.body.setAttribute("aria-busy", String(tasksUnderWay > 0));
    });
  }
}

function remember(key, value) {
  place.set(key, value);
  history.replaceState(null, "", `#${place}`);
}

function markTab() {
  const current = tabs.find((tab) => tab.dataset.tab === place.get("tab")) ?? tabs[0];
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", String(tab === current));
    tab.tabIndex = tab === current ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== current;
  }
}

/** Follows changes that were made in Python or in another tab, and notices a stopped server. */
async function poll() {
  if (document.hidden || tasksUnderWay) return;
  const known = version;
  const reply = await get("version", {}, { quiet: true }).catch(() => null);
  if (!reply || reply.version === known || version !== known || tasksUnderWay) return;
  await catchUp();
  notify(["The rules were changed elsewhere. The page has caught up."]);
}

for (const [index, tab] of tabs.entries()) {
  tab.addEventListener("click", () => showTab(tab.dataset.tab));
  tab.addEventListener("keydown", ({ key }) => {
    const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[key];
    if (next === undefined) return;
    tabs.at(next % tabs.length).focus();
    tabs.at(next % tabs.length).click();
  });
}

document.addEventListener("submit", (event) => {
  const { edit: name, prefix = "" } = event.target.dataset;
  if (!name) return;
  event.preventDefault();
  const field = event.target.querySelector("input, select, textarea");
  edit({ [name]: prefix + field.value }, field);
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-edit]");
  if (button) edit({ [button.dataset.edit]: button.dataset.value }, button);
});

// By now the scripts of all parts have run, and have registered them.
document.addEventListener("DOMContentLoaded", () => {
  markTab();
  catchUp();
  setInterval(poll, POLL_MILLISECONDS);
  document.addEventListener("visibilitychange", poll);
});
