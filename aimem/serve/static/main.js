// Routing by the address's fragment, and asking for news once a second while the page is visible.

const $ = (id) => document.getElementById(id);
const TABS = { live: "Live", timeline: "Timeline", wiki: "Wiki", review: "Review", preview: "Next session" };
const ACROSS_PROJECTS = ["live", "search"];
let drawn = {}, turn = 0, noticeTimer, lastStatus;

function notify(text) {
  $("notice").replaceChildren(...withCode(text));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => $("notice").replaceChildren(), 4000);
}

function route() {
  const [name, query] = location.hash.slice(1).split("?"), given = Object.fromEntries(new URLSearchParams(query));
  const view = Object.hasOwn(views, name) ? name : "live";
  if (!ACROSS_PROJECTS.includes(view)) given.project ||= known.current ?? known.projects[0]?.id;
  return [view, given];
}

async function loadProjects() {
  Object.assign(known, await api("projects"));
  const [view, { project }] = route(), options = [...known.projects];
  if (ACROSS_PROJECTS.includes(view) || !options.length) options.unshift({ id: "", name: "All projects" });
  if (project === "global") options.push({ id: project, name: "Shared by all projects" });
  $("project").replaceChildren(...options.map(({ id, name }) => el("option", { value: id }, name)));
  $("project").value = project ?? "";
}

async function draw() {
  const mine = ++turn;
  let nodes;
  $("view").ariaBusy = "true";
  try {
    await loadProjects();
    const [view, given] = route(), tab = { page: "wiki", record: "timeline" }[view] ?? view;
    const project = given.project === "global" ? undefined : given.project;
    $("tabs").replaceChildren(...Object.entries(TABS).map(([name, label]) => el("a", { href: to(name, { project }), ariaCurrent: name === tab ? "page" : null }, label)));
    $("query").value = given.q ?? "";
    document.title = `${TABS[tab] ?? "Search"} · aimem`;
    nodes = given.project || ACROSS_PROJECTS.includes(view) ? await views[view](given) : [empty("No projects yet", START)];
  } catch (error) {
    const [problem, remedy = ""] = error.message.split("\n");
    nodes = [empty(capital(problem), remedy)];
  }
  if (mine !== turn) return;
  drawn = nodes;
  $("view").replaceChildren(...el("", nodes).childNodes);
  $("view").ariaBusy = "false";
  if (document.activeElement === document.body && mine > 1) $("view").focus({ preventScroll: true });
  document.querySelector(".anchor")?.scrollIntoView({ block: "center" });
  if (route()[0] === "timeline" && !route()[1].limit) [...$("view").querySelectorAll(".leg > *")].at(-1)?.scrollIntoView({ block: "nearest" });
}

async function poll() {
  try {
    if (!document.hidden) {
      const [status] = await Promise.all([api("status"), drawn.refresh?.()]), text = JSON.stringify(status) + new Date().getMinutes();
      if (text !== lastStatus) $("usage").replaceChildren(...el("", usage(status)).childNodes);
      lastStatus = text;
      for (const time of document.querySelectorAll("time")) if (time.textContent !== age(time.dateTime)) time.textContent = age(time.dateTime);
    }
  } catch (error) {
    notify(error.message);
  }
  setTimeout(poll, 1000);
}

$("skip").onclick = () => $("view").focus();
$("project").onchange = () => {
  const [view, { q }] = route();
  go({ page: "wiki", record: "timeline" }[view] ?? view, { project: $("project").value, q });
};
$("find").onsubmit = (event) => {
  event.preventDefault();
  const project = $("project").value;
  if ($("query").value.trim()) go("search", { project: project === "global" ? "" : project, q: $("query").value });
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  $("query").select();
});
addEventListener("hashchange", () => (scrollTo(0, 0), draw()));
draw().then(poll);
