// Each view takes the parameters in the address. It gives its nodes, or an object with those and more; see `draw`.

async function liveView({ project }) {
  const list = el(".cards"), shown = new Map();
  let mark;
  const refresh = async () => {
    const reply = await api("live", { project, mark }), isFirst = !mark;
    mark = reply.mark;
    if (!reply.cards) return;
    if (reply.cards.some((item) => !projectOf(item.project))) await loadProjects();
    const nodes = reply.cards.map((item) => {
      const key = item.id + item.time;
      if (!shown.has(key)) shown.set(key, card(item, project)).get(key).classList.toggle("fresh", !isFirst);
      return shown.get(key);
    });
    nodes.push(nodes.length ? el("p.origin", "These are the newest. ", el("a", { href: to("sessions", { project }) }, "Sessions"), " has all the rest.") : empty("Nothing has happened yet", `${START} Cards appear here as it works.`));
    // Cards that stay are not touched, so they keep their focus and their folding.
    for (const [key, node] of shown) if (!nodes.includes(node)) shown.delete(key);
    for (const node of [...list.children]) if (!nodes.includes(node)) node.remove();
    nodes.forEach((node, at) => list.children[at] === node || list.insertBefore(node, list.children[at] ?? null));
  };
  await refresh();
  return { nodes: [heading("Live"), list], refresh };
}

let leftAt = {}; // The row by which the list of sessions was last left, for coming back.

async function sessionsView(given) {
  const { project } = given, results = el("");
  const row = (one, at) => el(
    "a.session", { href: to("session", { project: one.project, id: one.session }), session: one.session, onclick: () => (leftAt = { hash: location.hash, at, session: one.session }) },
    el("span.title", withCode(one.title || "Untitled session")), timeNode(one.updated_at, hourOf(one.updated_at)),
    el("span.meta", one.status !== "done" && chip(one.status, one.status),
      dotted(!project && (projectOf(one.project)?.name ?? one.project_name), harnessName(one.harness), one.branch, one.workstream && `workstream ${one.workstream}`, plural(one.events, "event"), !one.imported && "imported when opened")),
  );
  const clear = el("a", { href: to("sessions", { project }) }, "Clear the filters");
  const show = async (rows) => {
    const asked = given, list = el(".sessions"), seen = new Set(), until = given.until && new Date(`${given.until}T23:59:59.999`).toJSON();
    let skip = 0, day;
    const onwards = async () => {
      const { sessions, more } = await api("sessions", { ...asked, until, skip });
      for (const one of sessions.filter((one) => !seen.has(one.harness + one.session))) {
        list.append(...(day === dateOf(one.updated_at) ? [] : [el("h2.day", (day = dateOf(one.updated_at)))]), row(one, seen.size));
        seen.add(one.harness + one.session);
      }
      skip += sessions.length;
      return more;
    };
    const later = loader("Older sessions", onwards);
    do later.hidden = !(await onwards());
    while (!later.hidden && skip <= rows);
    if (asked !== given) return;
    clear.hidden = !["q", "harness", "status", "workstream", "until"].some((name) => given[name]);
    fill(results, skip ? [list, later] : clear.hidden ? empty("No sessions yet", START) : empty("No session fits", "Clear a filter, or search for words that were said in it."));
  };
  // Only the list is drawn again, so that a field keeps its place while one types.
  const filter = (changed) => {
    history.replaceState(null, "", to("sessions", (given = { ...given, ...changed })));
    show(0).catch((error) => notify(error.message));
  };
  const chosen = (label, name, options) => choice(label, [["", `Any ${name}`], ...options], given[name] ?? "", (value) => filter({ [name]: value }));
  const words = el("input", { type: "search", value: given.q ?? "", placeholder: "Filter by title or branch", ariaLabel: "Filter by title or branch", onchange: () => filter({ q: words.value }) });
  const isWhole = () => date.value === "" || /^[2-9]\d{3}-/.test(date.value); // Not while a year is being typed.
  const date = el("input", { type: "date", value: given.until ?? "", ariaLabel: "Jump to a date", onchange: () => isWhole() && filter({ until: date.value }) });
  const filters = el(
    ".filters", words,
    chosen("Harness", "harness", known.harnesses.map((name) => [name, harnessName(name)])),
    chosen("Status", "status", ["active", "paused", "done"].map((name) => [name, capital(name)])),
    workstreamsOf(project).length > 0 && chosen("Workstream", "workstream", workstreamsOf(project)),
    el("label.origin", "Jump to ", date),
  );
  const back = leftAt.hash === location.hash ? leftAt : { at: 0 };
  leftAt = {};
  await show(back.at + 10);
  return { nodes: [heading("Sessions", clear), filters, results], shown: () => [...results.querySelectorAll(".session")].find((one) => one.session === back.session)?.focus() };
}

async function timelineView({ project, workstream = workstreamsOf(project)[0]?.[0], at = "end" }) {
  const read = await reader({ project, workstream }, at);
  const picker = workstream && choice("Workstream", workstreamsOf(project).map(([id, name]) => [id, `Workstream: ${name}`]), workstream, (workstream) => go("timeline", { project, workstream }));
  const nodes = [
    heading("Timeline", picker),
    !workstream && !read.isEmpty && el("p.origin", withCode("This is the newest session. `aimem run` joins sessions into a workstream, and "), el("a", { href: to("sessions", { project }) }, "Sessions"), " lists them all."),
    read.isEmpty ? empty("No events here yet", START) : el(".timeline", read.nodes),
  ];
  return { nodes, shown: () => document.documentElement.scrollHeight > innerHeight + 100 && read.shown(), refresh: read.follow };
}

async function searchView({ project, q = "", kind = "" }) {
  const list = el(".cards"), seen = new Set();
  let limit = 0, warning;
  const onwards = async () => {
    const reply = await api("search", { project, q, kind, limit: (limit += 30) });
    list.append(...reply.hits.filter((hit) => !seen.has(hit.id) && seen.add(hit.id)).map((hit) => card(hit, project)));
    warning = reply.warning;
    return reply.more;
  };
  const more = button("More hits", () => onwards().then((isMore) => (more.hidden = !isMore), (error) => notify(error.message)), ".loader");
  more.hidden = !(await onwards());
  const kinds = [["", "Everything"], ["page", "Pages"], ["message", "Messages"], ["tool_call", "Tool calls"], ["tool_result", "Tool output"]];
  return [
    heading(`Search: ${q}`, choice("Kind", kinds, kind, (kind) => go("search", { project, q, kind })), project && forgetText(project, q)),
    seen.size > 0 && warning && el("p.origin", capital(warning)),
    seen.size ? [list, more] : empty("Nothing found", warning ? capital(warning) : "Try other words, or all projects. Sessions started without aimem are searchable after `aimem import`."),
  ];
}

// With an answer, it goes straight to the turn.
async function whyView({ project, q = "" }) {
  let problem = "";
  const [best] = q ? (await api("why", { project, q }).catch((error) => ((problem = error.message), { answers: [] }))).answers : [];
  if (best) return { redirect: to("session", { project, id: best.id, at: best.id, why: q }) };
  const input = el("input", { value: q, ariaLabel: "A path, a line or a commit", placeholder: "src/queue.py:42", autocomplete: "off", spellcheck: false });
  const [title, remedy = ""] = (problem || "No session is known to have made this\nIt may have been written by hand, or in a session that `aimem import` has yet to bring in.").split("\n");
  const nodes = [
    heading("Why"), el("form.line", { onsubmit: (event) => (event.preventDefault(), go("why", { project, q: input.value.trim() })) }, input, el("button.primary", "Find the turn")),
    q ? empty(capital(title), remedy) : el("p.origin", withCode("Give a path from the checkout's root, a line as `PATH:LINE`, or a commit. You land on the turn that made it.")),
  ];
  return { nodes, shown: () => input.focus() };
}

async function previewView({ project, workstream = workstreamsOf(project)[0]?.[0], harness = known.harnesses[0] }) {
  const { opening, briefing, zone } = await api("told", { project, workstream, harness }), here = { project, workstream, harness };
  const block = (title, text, nothing) => el("section.panel", el("h2", title, el("span.origin", plural(new Blob([text]).size, "byte"))), text ? el("pre", text) : el("p.origin", nothing));
  return [
    heading(
      "Next session",
      workstream && choice("Workstream", workstreamsOf(project), workstream, (workstream) => go("preview", { ...here, workstream })),
      choice("Harness", known.harnesses.map((name) => [name, harnessName(name)]), harness, (harness) => go("preview", { ...here, harness })),
    ),
    opening && el("p.origin", `Word for word. Its times are in ${zone}.`),
    block(`All that ${harnessName(harness)} would be told`, opening, "It has missed nothing."),
    block("The briefing alone", briefing, "There are no rules or pinned pages, so nothing is sent."),
  ];
}

// Each view's function and tab. One that is `across` projects needs none, and one that `needs` a project waits for one.
const views = {
  live: { make: liveView, tab: "Live", across: true },
  sessions: { make: sessionsView, tab: "Sessions", across: true },
  session: { make: sessionView, under: "sessions", across: true },
  timeline: { make: timelineView, tab: "Timeline", needs: true },
  why: { make: whyView, tab: "Why", needs: true },
  search: { make: searchView, across: true },
  wiki: { make: wikiView, tab: "Wiki" },
  page: { make: pageView, under: "wiki" },
  review: { make: reviewView, tab: "Review" },
  preview: { make: previewView, tab: "Next session", needs: true },
};
