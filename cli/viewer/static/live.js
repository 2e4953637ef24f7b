// Keeps the page current. It changes only the nodes that differ, so whatever the reader has opened, typed,
// ticked, selected or scrolled stays as it is.

const POLL_MS = 1000;
const REST = 4; // times as long as an update took, so that a heavy page is updated less often

function keyOf(element) {
  const name = element.id || element.dataset.key || element.getAttribute("aria-label") || element.className;
  // An SVG element's className is no string, and its place among its like is enough.
  return `${element.tagName} ${typeof name === "string" ? name : ""}`;
}

function updateAttributes(shown, fresh) {
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

// Each fresh child's counterpart among those that are shown. Those that have none are removed.
function pairChildren(shown, fresh) {
  const unpaired = Map.groupBy(shown.children, keyOf);
  const pairs = new Map([...fresh.children].map((child) => [child, unpaired.get(keyOf(child))?.shift()]));
  for (const child of [...unpaired.values()].flat()) child.remove();
  return pairs;
}

function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  updateAttributes(shown, fresh);
  const pairs = pairChildren(shown, fresh);
  let next = shown.firstChild;
  const dropNext = () => {
    const dropped = next;
    next = next.nextSibling;
    dropped.remove();
  };
  for (const child of [...fresh.childNodes]) {
    const kept = pairs.get(child);
    if (child instanceof Text && next instanceof Text) {
      if (next.data !== child.data) next.data = child.data;
      next = next.nextSibling;
    } else if (kept) {
      while (next instanceof Text) dropNext(); // rather than move the element, which would lose its focus
      if (kept === next) next = next.nextSibling;
      else shown.insertBefore(kept, next);
      update(kept, child);
    } else {
      shown.insertBefore(child, next);
    }
  }
  while (next) dropNext();
}

// The viewer answers a long search in stretches, and each request for its page does the next.
const isUnfinished = () => document.querySelector("#unfinished") !== null;

async function catchUp() {
  const version = await fetch("version");
  if (!version.ok) throw new Error("another viewer has this port");
  if ((await version.text()) === document.body.dataset.version && !isUnfinished()) return;
  const answer = await fetch(location.href);
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!fresh.body.dataset.version) throw new Error("the answer is no page");
  document.title = fresh.title;
  update(document.body, fresh.body);
  document.dispatchEvent(new Event("updated"));
}

async function follow() {
  let took = 0;
  try {
    while (isUnfinished()) await catchUp();
    const began = performance.now();
    if (!document.hidden) await catchUp();
    took = performance.now() - began;
    document.documentElement.dataset.link = "live";
  } catch {
    document.documentElement.dataset.link = "lost";
  }
  setTimeout(follow, Math.max(POLL_MS, REST * took));
}

document.documentElement.dataset.link = "live";
setTimeout(follow, isUnfinished() ? 0 : POLL_MS);
