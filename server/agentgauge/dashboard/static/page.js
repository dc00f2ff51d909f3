// Sends clicks to the host, and patches each new page into the old one, which keeps scroll and focus.
const host = acquireVsCodeApi();
const HOLD_MS = 1000;
let lastHtml, holding;

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-go], [data-act]");
  const { go, act } = button?.dataset ?? {};
  const feedback = button?.closest(".decision")?.querySelector("input").value;
  if (go) host.postMessage({ go: JSON.parse(go) });
  if (feedback !== undefined) holdDecisions();
  if (act) host.postMessage({ act: { ...JSON.parse(act), feedback } });
});

window.addEventListener("message", ({ data, origin }) => {
  if (origin !== window.origin || typeof data?.html !== "string") return;
  if (data.html === lastHtml) return;
  lastHtml = data.html;
  const before = decisions();
  const next = new DOMParser().parseFromString(data.html, "text/html");
  const focused = document.activeElement;
  patch(document.getElementById("page"), next.getElementById("page"));
  // Moving an element takes its focus away.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (data.moved) window.scrollTo(0, 0);
  if (decisions() !== before) holdDecisions();
  else showHold();
  pinPlace();
});

function decisions() {
  return [...document.querySelectorAll(".checkpoint")].map((card) => card.id).join();
}

// After a decision the next card slides under the pointer, where a second click would approve it unread.
function holdDecisions() {
  clearTimeout(holding);
  holding = setTimeout(() => {
    holding = undefined;
    showHold();
  }, HOLD_MS);
  showHold();
}

function showHold() {
  for (const button of document.querySelectorAll(".decision button")) button.disabled = holding !== undefined;
}

// A view that stood for "the latest" keeps to what it shows now.
function pinPlace() {
  const place = document.querySelector("[data-pin]")?.dataset.pin;
  if (place) host.postMessage({ go: JSON.parse(place), replace: true });
}

function patch(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  // Whether it is open is the reader's choice.
  if (old.nodeName === "DETAILS") next.open = old.open;
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const spare = [...old.childNodes];
  [...next.childNodes].forEach((child, place) => {
    const found = spare.findIndex((node) => kind(node) === kind(child));
    const node = found < 0 ? child : spare.splice(found, 1)[0];
    if (node !== child) patch(node, child);
    if (old.childNodes[place] !== node) old.insertBefore(node, old.childNodes[place] ?? null);
  });
  for (const node of spare) node.remove();
}

function kind(node) {
  return `${node.nodeName} ${node.id || node.classList?.[0] || ""}`;
}

host.postMessage({ ready: true });
pinPlace();
