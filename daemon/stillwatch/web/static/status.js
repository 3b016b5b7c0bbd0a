// Keeps the status page fresh: fetches it again and patches in what changed, so that scroll, zoom
// and open sections stay as they are. All that the page shows follows from its address.
"use strict";

(() => {
  const EVERY_MS = 3000;
  const TIMEOUT_MS = 20000;
  const page = document.getElementById("page");
  const stale = document.getElementById("stale");
  let answered = Date.now();
  let pressed = false;
  let latest = 0;
  let timer;

  function patch(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.data !== fresh.data) old.data = fresh.data;
      return;
    }
    if (old.matches(".chart")) return; // plotly's own; its figure is in the next element
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    const spare = new Map([...old.childNodes].map((node) => [identity(node), []]));
    for (const node of [...old.childNodes].reverse()) spare.get(identity(node)).push(node);
    const pairs = [...fresh.childNodes].map((node) => [spare.get(identity(node))?.pop(), node]);
    for (const nodes of spare.values()) nodes.forEach((node) => node.remove());
    let place = old.firstChild;
    for (const [match, node] of pairs) {
      if (match) patch(match, node);
      if (match && match === place) place = place.nextSibling;
      else old.insertBefore(match ?? node, place);
    }
  }

  // A figure is known by its group and caption, so that no chart inherits another's place.
  function identity(node) {
    const chart = node.nodeName === "FIGURE" && node.querySelector(".chart");
    const drawn = chart ? `${chart.dataset.link} ${chart.getAttribute("aria-label")} ${chart.style.height}` : "";
    return `${node.nodeName} ${node.id} ${drawn}`;
  }

  async function refresh(asked = false) {
    clearTimeout(timer);
    const [turn, began] = [++latest, Date.now()];
    let fresh = null;
    try {
      const reply = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (reply.ok) fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    } catch {
      // The banner says so.
    }
    if (turn !== latest) return;
    const content = fresh?.getElementById("page");
    stale.hidden = Boolean(content);
    // A page that is slow to make is asked for less often.
    const wait = content ? Math.min(20000, Math.max(EVERY_MS, 10 * (Date.now() - began))) : EVERY_MS;
    timer = setTimeout(refresh, wait);
    if (!content) {
      const minutes = Math.floor((Date.now() - answered) / 60000);
      const age = minutes ? `${minutes} min ago` : "under a minute ago";
      stale.textContent = `Out of date: stillwatch last answered ${age}. Still trying.`;
      document.title = "⚠ Out of date · stillwatch";
      return;
    }
    answered = Date.now();
    if (content.dataset.setup !== page.dataset.setup) return location.reload();
    if (pressed && !asked) return;
    document.title = fresh.title;
    patch(page, content);
    Charts.zooms.clear(); // the address holds the zoom now
    Charts.update();
  }

  document.addEventListener("zoomed", ({ detail: { range } }) => {
    const url = new URL(location);
    url.searchParams.set("group", page.dataset.group);
    ["from", "to"].forEach((key, at) => {
      if (range) url.searchParams.set(key, range[at].toFixed(3));
      else url.searchParams.delete(key);
    });
    history.replaceState(null, "", url);
    refresh(true);
  });
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href^='?']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", link.href);
    await refresh(true);
    if ("stay" in link.dataset) return;
    document.getElementById("more-groups")?.removeAttribute("open");
    scrollTo(0, 0);
  });
  // A redraw would cut short a drag across a chart.
  for (const type of ["pointerdown", "pointerup", "pointercancel", "pointermove"]) {
    addEventListener(type, (event) => { pressed = Boolean(event.buttons & 1); }, true);
  }
  addEventListener("popstate", () => refresh(true));
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  timer = setTimeout(refresh, EVERY_MS);
})();
