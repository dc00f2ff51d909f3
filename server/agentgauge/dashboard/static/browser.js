// In a browser, this script does what the editor does for a webview: it fetches views and performs
// actions.
function acquireVsCodeApi() {
  const LIVE_COOLDOWN_MS = 250;
  // The views other than Now and a session's cost more to render, and show nothing that is urgent.
  const COOLDOWN_MS = 1000;
  const LONGEST_RETRY_MS = 5000;

  // Unlike a cookie, this storage is not shared with other ports.
  const given = new URLSearchParams(location.search).get("token");
  if (given) {
    localStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname + location.hash);
  }
  const token = () => localStorage.getItem("token") ?? "";
  const fetchWithToken = (path, options) => fetch(path, { ...options, headers: { Authorization: `Bearer ${token()}` } });

  const postToPage = (data) => window.dispatchEvent(new MessageEvent("message", { data, origin: window.origin }));
  const addressInUrl = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const busy = new Set();
  let shown, timer, loading, stale, endCooldown;

  async function refresh() {
    stale = true;
    if (loading) return;
    loading = true;
    while (stale && !document.hidden) {
      stale = false;
      clearTimeout(timer);
      // An error is ignored here, because the WebSocket handlers report a lost connection and its
      // return.
      await draw(location.hash.slice(1)).catch(() => {});
      if (shown === location.hash.slice(1)) await cooldown();
    }
    loading = false;
  }

  function cooldown() {
    const live = ["now", "session"].includes(addressInUrl().view ?? "now");
    return new Promise((resolve) => setTimeout((endCooldown = resolve), live ? LIVE_COOLDOWN_MS : COOLDOWN_MS));
  }

  // Skips the cooldown, for something that the user is waiting to see.
  function refreshNow() {
    endCooldown?.();
    refresh();
  }

  async function draw(place) {
    const response = await fetchWithToken(`${location.pathname}?${place}`);
    const moved = viewOf(place) !== viewOf(shown);
    shown = place;
    timer = setTimeout(refresh, Number(response.headers.get("Refresh-Ms") ?? LONGEST_RETRY_MS));
    // A browser that is signed out gets a page that says so.
    const isPage = response.headers.get("Content-Type")?.startsWith("text/html");
    notify("view", isPage ? "" : (await response.json()).detail, false);
    if (!isPage) return;
    postToPage({ html: await response.text(), moved });
  }

  // A page keeps its scroll position when only its options change, such as the range or the zoom.
  function viewOf(place) {
    const address = new URLSearchParams(place);
    return ["view", "session", "checkpoint"].map((name) => address.get(name)).join();
  }

  async function send(act) {
    const { action, ...fields } = act;
    const [path, sent] = action === "setPet" ? ["/api/pet-settings", fields] : ["/api/project-actions", act];
    const response = await fetchWithToken(path, { method: "POST", body: JSON.stringify(sent) });
    const body = await response.json();
    return { result: response.ok ? body : { faults: [body.detail] } };
  }

  async function perform(act, button) {
    postToPage({ busy: [...busy.add(button)] });
    const answer = await send(act).catch(() => ({ result: { faults: ["The server did not answer."] }, unanswered: true }));
    postToPage({ done: button, ...answer });
    busy.delete(button);
    postToPage({ busy: [...busy] });
    refreshNow();
  }

  // The range and the History view's grouping are kept while other views are shown.
  function goTo(place, replace) {
    const kept = Object.entries(addressInUrl()).filter(([name]) => ["range", "by"].includes(name) && !(name in place));
    const hash = `#${new URLSearchParams([...Object.entries(place), ...kept])}`;
    if (hash === location.hash) refreshNow();
    else location[replace ? "replace" : "assign"](hash);
  }

  function connect(retryMs = 250) {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/visualizer?token=${token()}`);
    socket.onopen = () => {
      retryMs = 250;
      notify("link", "");
    };
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.type === "broadcast") notify("broadcast", event.text);
      else refresh();
    };
    socket.onclose = async () => {
      // A socket does not tell why it was refused.
      const refused = await fetchWithToken("/openapi.json", { method: "HEAD" }).then(({ status }) => status === 401, () => false);
      notify("link", refused ? "" : "Reconnecting…", false);
      if (refused) refresh();
      setTimeout(connect, retryMs, Math.min(retryMs * 2, LONGEST_RETRY_MS));
    };
  }

  function notify(kind, text, closes = true) {
    document.getElementById(`notice-${kind}`)?.remove();
    if (!text) return;
    const notice = document.createElement(closes ? "button" : "p");
    Object.assign(notice, { id: `notice-${kind}`, className: "notice", textContent: text });
    if (closes) notice.onclick = () => notice.remove();
    document.getElementById("notices").append(notice);
  }

  window.addEventListener("hashchange", refreshNow);
  document.addEventListener("visibilitychange", refresh);
  return {
    postMessage({ go, replace, act, button, ready }) {
      if (go) goTo(go, replace);
      if (act) perform(act, button);
      if (ready) connect();
    },
  };
}
