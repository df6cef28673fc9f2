// Patches the page in place, so that the reader's focus, selection, videos and zoom all stay.
const PAUSE = 3000;

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (old.matches(".plot")) {
    patchPlot(old, fresh);
  } else if (old.matches("select")) {
    const picked = old.value;
    patchChildren(old, fresh);
    old.value = [...fresh.options].some(option => option.value === picked) ? picked : fresh.value;
    showPickedSeed(old);
  } else {
    // The reader and page.js own the attributes of these.
    if (!old.matches("details, video, .table")) patchAttributes(old, fresh);
    patchChildren(old, fresh);
  }
}

function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function kind(node) {
  const special = ["plot", "table"].find(name => node.classList?.contains(name));
  return [node.nodeName, node.id, special].join();
}

// Each new child takes over the first old one of its kind. Nodes are never moved, which would blur them.
function patchChildren(parent, fresh) {
  let next = parent.firstChild;
  for (const child of fresh.childNodes) {
    let match = next;
    // White space matches only in place, or it would skip over the elements that are to stay.
    if (child.nodeType === Node.ELEMENT_NODE) {
      while (match && kind(match) !== kind(child)) match = match.nextSibling;
    }
    if (match && kind(match) === kind(child)) {
      while (next !== match) next = retire(next);
      patch(match, child);
      next = match.nextSibling;
    } else {
      parent.insertBefore(document.importNode(child, true), next);
    }
  }
  while (next) next = retire(next);
}

function patchPlot(plot, fresh) {
  const script = plot.querySelector("script"), figure = fresh.querySelector("script").textContent;
  if (script.textContent === figure) return;
  script.textContent = figure;
  plot.style.minHeight = fresh.style.minHeight;
  plot.dataset.name = fresh.dataset.name;
  if (plot.data) draw(plot);
}

// Returns the node after it.
function retire(node) {
  const next = node.nextSibling;
  node.querySelectorAll?.(".plot").forEach(plot => {
    inView.unobserve(plot);
    Plotly.purge(plot);
  });
  node.querySelectorAll?.(".scroll, table").forEach(box => widths.unobserve(box));
  node.remove();
  return next;
}

async function follow() {
  try {
    const answer = await fetch(location.pathname);
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    patch(document.querySelector("main"), page.querySelector("main"));
    activate();
  } catch {
    document.getElementById("lost").hidden = false;
  }
  setTimeout(follow, PAUSE);
}

setTimeout(follow, PAUSE);
