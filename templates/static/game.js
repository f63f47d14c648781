// Updates the game page without reloads. Move selection stays on the server: this fetches the page
// that a link or form targets, and patches the DOM to match it.

const SNAP_PIXELS = 56;
const BOT_POLL_MS = 300, DEFAULT_POLL_MS = 2000, MAX_POLL_MS = 30000;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const gameElement = document.getElementById("table");
const queryOne = (selector) => gameElement.querySelector(selector);
const queryAll = (selector) => [...gameElement.querySelectorAll(selector)];
const getVisibleTargets = () => queryAll("#targets a:not([hidden])");

// The query string of the latest in-flight request. Further taps append to it.
let pendingQuery = null;
let latestRequestId = 0;
let isPosting = false;
let pollTimer, pollDelay;

// DOM patching

function patchNode(current, fetched) {
  if (current.isEqualNode(fetched)) return;
  if (current.nodeType !== Node.ELEMENT_NODE || current.matches("svg.scene, svg.sprite")) return current.replaceWith(fetched);
  // Keep <details> open. Input values are not attributes, so they are kept too.
  for (const name of current.getAttributeNames()) {
    if (name !== "open" && !fetched.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of fetched.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  const unmatched = [...current.childNodes];
  const pairs = [...fetched.childNodes].map((child) => {
    const index = unmatched.findIndex((each) => each.nodeName === child.nodeName && each.id === child.id);
    return [index < 0 ? null : unmatched.splice(index, 1)[0], child];
  });
  unmatched.forEach((node) => node.remove());
  // Moving an element blurs it, so only nodes at the wrong position are inserted.
  let cursor = current.firstChild;
  for (const [matched, child] of pairs) {
    if (matched && matched.nodeType === Node.ELEMENT_NODE) {
      while (cursor !== matched && cursor?.nodeType === Node.TEXT_NODE) cursor = removeAndGetNext(cursor);
      if (cursor === matched) cursor = cursor.nextSibling;
      else current.insertBefore(matched, cursor);
      patchNode(matched, child);
    } else if (matched && matched === cursor) {
      cursor = cursor.nextSibling;
      if (matched.data !== child.data) matched.data = child.data;
    } else {
      current.insertBefore(child, cursor);
    }
  }
  while (cursor) cursor = removeAndGetNext(cursor);
}

function removeAndGetNext(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function loadPage(url, options) {
  const requestId = ++latestRequestId;
  gameElement.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(url, options);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (requestId !== latestRequestId) return false;
    const fetched = page.getElementById("table");
    if (response.redirected && fetched?.dataset.gameId !== gameElement.dataset.gameId) {
      location.assign(response.url);
      return false;
    }
    if (fetched) applyPage(page, fetched);
    else if (response.status < 500) replaceMain(page);
    else showError(page.querySelector("main p")?.textContent ?? gameElement.dataset.offlineText);
    return Boolean(fetched);
  } catch {
    if (requestId === latestRequestId) showError(gameElement.dataset.offlineText);
    return false;
  } finally {
    if (requestId === latestRequestId) {
      pendingQuery = null;
      gameElement.removeAttribute("aria-busy");
    }
  }
}

function applyPage(page, fetched) {
  const hasChanged = fetched.dataset.stateHash !== gameElement.dataset.stateHash;
  // Flashed messages are rendered outside the game element.
  document.querySelectorAll("main > .notice").forEach((notice) => notice.remove());
  fetched.querySelector("#notices").append(...page.querySelectorAll("main > .notice"));
  gameElement.parentElement.className = fetched.parentElement.className;
  patchNode(gameElement, fetched);
  document.title = page.title;
  history.replaceState(null, "", gameElement.dataset.base + gameElement.dataset.query);
  setTabStop(getVisibleTargets().find((target) => target === document.activeElement));
  if (hasChanged) restartPolling();
}

function replaceMain(page) {
  document.title = page.title;
  gameElement.parentElement.replaceWith(page.querySelector("main"));
}

function showError(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice error", textContent: text });
  queryOne("#notices").replaceChildren(notice);
  queryOne("#notices").focus();
}

// Tapping

async function navigateTo(query, byKeyboard) {
  if (isPosting) return;
  pendingQuery = query;
  if (!(await loadPage(gameElement.dataset.base + query))) return;
  if (queryOne("#notices .error")) queryOne("#notices").focus();
  else {
    if (byKeyboard) findNextFocus()?.focus();
    scrollToBoard();
  }
}

// Scrolls the whole board into view if it shows a preview, and otherwise at least its upper half.
function scrollToBoard() {
  const board = queryOne("#board"), actionBar = queryOne("#action-bar.docked");
  if (!actionBar) return;
  const actionBarHeight = getComputedStyle(actionBar).position === "sticky" ? actionBar.offsetHeight : 0;
  gameElement.parentElement.style.setProperty("--action-bar-height", `${actionBarHeight}px`);
  const { top, height } = board.getBoundingClientRect(), isPreview = board.matches(".previewed");
  const hiddenHeight = top + (isPreview ? height : height / 2) - (innerHeight - actionBarHeight);
  const isActionBarHidden = !actionBarHeight && actionBar.getBoundingClientRect().bottom > innerHeight;
  if (isPreview && (top < 0 || isActionBarHidden)) scrollBy(0, top);
  else if (hiddenHeight > 0 && (isPreview || actionBarHeight)) scrollBy(0, Math.min(Math.ceil(hiddenHeight), top));
}

function findNextFocus() {
  const onBoard = queryOne("#targets.has-selection a:not([hidden], [aria-current])");
  return queryOne("#play-button") ?? onBoard ?? queryOne("#hand .highlighted") ?? queryOne("#hand a");
}

function handleTap(link, byKeyboard) {
  if (isPosting) return;
  // Optimistic update, before the response arrives.
  const highlights = pendingQuery === null && link.dataset.highlights?.split(" ");
  const isDeselecting = link.hasAttribute("aria-current") && queryOne("#targets");
  if (link.matches(".piece")) queryAll("#hand a").forEach((piece) => piece.removeAttribute("aria-current"));
  if (isDeselecting) link.removeAttribute("aria-current");
  else link.setAttribute("aria-current", "true");
  if (highlights) {
    queryAll("#targets a").forEach((target) => target.toggleAttribute("hidden", !highlights.includes(target.dataset.tap)));
    queryOne("#targets")?.classList.toggle("has-selection", !isDeselecting);
  }
  navigateTo(`${pendingQuery ?? gameElement.dataset.query}&tap=${link.dataset.tap}`, byKeyboard);
}

function findMinimum(items, cost) {
  const costs = items.map(cost), lowest = Math.min(...costs);
  return lowest < Infinity ? items[costs.indexOf(lowest)] : null;
}

function getCentre(target) {
  const box = target.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}

function findNearestTarget(x, y) {
  return findMinimum(getVisibleTargets(), (target) => {
    const box = target.getBoundingClientRect();
    const gap = Math.hypot(Math.max(box.left - x, 0, x - box.right), Math.max(box.top - y, 0, y - box.bottom));
    const [middleX, middleY] = getCentre(target);
    return gap > SNAP_PIXELS ? Infinity : gap + Math.hypot(middleX - x, middleY - y) / 100;
  });
}

gameElement.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const byKeyboard = event.detail === 0;
  let link = event.target.closest("[data-tap], [data-navigate], [data-copy]");
  if (!link && event.target.closest("#board")) link = findNearestTarget(event.clientX, event.clientY);
  if (!link) return;
  event.preventDefault();
  if (link.dataset.tap) handleTap(link, byKeyboard);
  else if (link.dataset.copy) copyField(link);
  else navigateTo(link.search, byKeyboard);
});

async function copyField(button) {
  const field = document.getElementById(button.dataset.copy);
  field.select();
  await navigator.clipboard.writeText(field.value);
  button.textContent = button.dataset.copiedText;
}

gameElement.addEventListener("submit", async (event) => {
  event.preventDefault();
  // While a newer preview is in flight, the displayed move is stale.
  if (isPosting || pendingQuery !== null) return;
  const form = event.target, fields = new URLSearchParams(new FormData(form));
  if (form.method === "get") {
    await navigateTo(`?${fields}`, true);
    return;
  }
  isPosting = true;
  const isLoaded = await loadPage(gameElement.dataset.base, { method: "POST", body: fields });
  isPosting = false;
  if (!isLoaded) return;
  form.reset();
  if (queryOne("#notices .notice")) queryOne("#notices").focus({ preventScroll: fields.get("do") === "play" && !queryOne("#notices .error") });
  else if (document.activeElement === document.body) queryOne("#hand a")?.focus({ preventScroll: true });
});

// Keyboard navigation: the board is one tab stop, and the arrow keys move within it.

function setTabStop(current = getVisibleTargets()[0]) {
  queryAll("#targets a").forEach((target) => target.setAttribute("tabindex", target === current ? 0 : -1));
}

function findTargetInDirection(from, [directionX, directionY]) {
  const targets = getVisibleTargets(), [fromX, fromY] = getCentre(from);
  return findMinimum(targets, (target) => {
    const [x, y] = getCentre(target);
    const forwardDistance = (x - fromX) * directionX + (y - fromY) * directionY;
    const lateralDistance = Math.abs((x - fromX) * directionY + (y - fromY) * directionX);
    return forwardDistance > 1 ? forwardDistance + 2 * lateralDistance : Infinity;
  });
}

document.addEventListener("keydown", (event) => {
  const from = event.target, arrow = ARROWS[event.key];
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.repeat && !arrow && from.closest("#play") && event.key !== "Tab") {
    // Key repeat on Enter must not activate Play after the last tap.
  } else if (event.key === "Escape" && queryOne("#back") && !from.matches("input")) {
    navigateTo(queryOne("#back").search, true);
  } else if (event.key === " " && from.dataset.tap) {
    handleTap(from, true);
  } else if (arrow && from.closest("#targets")) {
    findTargetInDirection(from, arrow)?.focus();
  } else if (arrow && from.closest("#hand")) {
    const pieces = queryAll("#hand a");
    pieces.at((pieces.indexOf(from) + arrow[0] + arrow[1]) % pieces.length).focus();
  } else {
    return;
  }
  event.preventDefault();
});

gameElement.addEventListener("focusin", (event) => event.target.closest("#targets a") && setTabStop(event.target));

// Polling

async function pollState() {
  if (document.hidden || !gameElement.isConnected) return;
  pollDelay = Math.min(pollDelay * 1.25, MAX_POLL_MS);
  pollTimer = setTimeout(pollState, pollDelay);
  const requestIdAtStart = latestRequestId;
  const response = await fetch(`${gameElement.dataset.base}/pulse`).catch(() => null);
  const stateHash = response?.ok && (await response.text());
  const changed = response?.status === 404 || (stateHash && stateHash !== gameElement.dataset.stateHash);
  if (changed && requestIdAtStart === latestRequestId && !isPosting && pendingQuery === null) loadPage(gameElement.dataset.base + gameElement.dataset.query);
}

function restartPolling() {
  clearTimeout(pollTimer);
  pollDelay = "botTurn" in gameElement.dataset ? BOT_POLL_MS : DEFAULT_POLL_MS;
  pollTimer = setTimeout(pollState, pollDelay);
}

document.addEventListener("visibilitychange", () => {
  clearTimeout(pollTimer);
  pollDelay = DEFAULT_POLL_MS;
  pollState();
});

// A notice is above the board, and must stay in view.
if (queryOne(".board.previewed") || (queryOne("#hand a") && !queryOne("#notices .notice, .notice.warning"))) scrollToBoard();
setTabStop();
restartPolling();
