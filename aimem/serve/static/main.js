// Routing by the address's fragment, and asking for news once a second while the page is visible.

let drawn = {}, drawing = 0, drawnHash, lastStatus;

function route() {
  const [, name, query] = location.hash.match(/^#?([^?]*)\??(.*)/s), given = Object.fromEntries(new URLSearchParams(query));
  const view = Object.hasOwn(views, name) ? name : "live";
  if (!views[view].across) given.project ||= known.current ?? known.projects[0]?.id;
  return [view, given];
}

async function loadProjects() {
  Object.assign(known, await api("projects"));
  const [view, { project }] = route(), options = [...known.projects];
  if (views[view].across || !options.length) options.unshift({ id: "", name: "All projects" });
  fill($("project"), options.map(({ id, name }) => el("option", { value: id }, name)));
  $("project").value = projectOf(project)?.id ?? "";
}

function drawFrame(view, given) {
  const tabs = Object.entries(views).filter(([, { tab }]) => tab), current = views[view].under ?? view;
  const links = tabs.map(([name, { tab }]) => el("a", { href: to(name, { project: given.project }), ariaCurrent: name === current ? "page" : null }, tab));
  fill($("tabs"), links);
  $("query").value = view === "search" ? given.q ?? "" : "";
}

// Besides its `nodes`, a view may give a `title`, a `side` panel, `keys`, or an address to `redirect` to.
// It may also ask to be called once it is `shown`, when the page is `scrolled`, and each second to `refresh`.
async function draw() {
  const mine = ++drawing, focused = $("view").contains(document.activeElement) && document.activeElement.ariaLabel;
  let made;
  $("view").ariaBusy = "true";
  try {
    await loadProjects();
    const [view, given] = route();
    if (mine === drawing) drawFrame(view, given);
    made = given.project || !views[view].needs ? await views[view].make(given) : [empty("No projects yet", START)];
  } catch (error) {
    const [problem, remedy = ""] = error.message.split("\n");
    made = { nodes: [empty(capital(problem), remedy)], isPassing: error.isPassing };
  }
  if (mine !== drawing) return;
  if (made.redirect) return history.replaceState(null, "", made.redirect), draw();
  drawn = Array.isArray(made) ? { nodes: made } : made;
  fill($("view"), drawn.nodes);
  fill($("side"), drawn.side);
  $("side").classList.remove("open");
  $("view").ariaBusy = "false";
  document.title = `${drawn.title ?? views[route()[0]].tab ?? "Search"} · aimem`;
  if (drawnHash !== location.hash) scrollTo(0, 0);
  drawnHash = location.hash;
  const again = focused && [...$("view").querySelectorAll("input, select")].find((one) => one.ariaLabel === focused);
  if (document.activeElement === document.body && mine > 1) (again || $("view")).focus({ preventScroll: true });
  drawn.shown?.();
}

async function poll() {
  try {
    if (!document.hidden) {
      const status = await api("status"), text = JSON.stringify(status) + new Date().getMinutes();
      if (text !== lastStatus) fill($("usage"), usage(status));
      lastStatus = text;
      $("offline").hidden = true;
      await (drawn.isPassing ? draw() : drawn.refresh?.());
      for (const time of document.querySelectorAll("time.age")) if (time.textContent !== age(time.dateTime)) time.textContent = age(time.dateTime);
    }
  } catch (error) {
    if (error.isPassing) $("offline").hidden = false;
    else drawn.refresh = void notify(error.message);
  }
  setTimeout(poll, 1000);
}

$("skip").onclick = () => (document.querySelector(".anchor") ?? $("view")).focus();
$("project").onchange = () => {
  const [view, { q }] = route();
  go(views[view].under ?? view, { project: $("project").value, q: view === "search" && q });
};
$("find").onsubmit = (event) => {
  event.preventDefault();
  if ($("query").value.trim()) go("search", { project: $("project").value, q: $("query").value });
};
addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const act = { "/": () => $("query").select(), ...drawn.keys }[event.key];
  if (act) event.preventDefault(), act();
});
addEventListener("scroll", () => drawn.scrolled?.(), { passive: true });
addEventListener("beforeunload", (event) => hasDraft() && event.preventDefault());
addEventListener("hashchange", () => {
  if (mayLeave()) return draw();
  history.pushState(null, "", drawnHash);
  loadProjects();
});
addEventListener("click", (event) => {
  if (!event.target.closest("#side, .jumps")) $("side").classList.remove("open");
  const isSameAddress = event.target.closest('a[href^="#"]')?.hash === location.hash && !event.ctrlKey && !event.metaKey;
  if (isSameAddress && mayLeave()) (drawnHash = null), draw();
});
history.scrollRestoration = "manual";
draw().then(poll);
