// Each view takes the parameters in the address, and gives its nodes.

const go = (view, given) => (location.hash = to(view, given));
const workstreamsOf = (project) => known.projects.find(({ id }) => id === project)?.workstreams.map(({ id, name }) => [id, name]) ?? [];
const START = "Start an agent with `aimem run claude`, or bring in your past sessions with `aimem import`.";

function action(label, name, given, done, after = draw) {
  const button = el("button", { type: "button" }, label);
  button.onclick = async () => {
    button.disabled = true;
    await api(name, given, "POST").then(() => (notify(done), after()), (error) => notify(error.message));
    button.disabled = false;
  };
  return button;
}

const views = {
  async live({ project }) {
    const list = el(".cards"), shown = new Map();
    let mark;
    const refresh = async () => {
      const reply = await api("live", { project, mark }), isFirst = !mark;
      mark = reply.mark;
      if (!reply.cards) return;
      if (reply.cards.some((item) => !known.projects.some(({ id }) => id === item.project))) await loadProjects();
      const nodes = reply.cards.map((item) => {
        const key = item.id + item.time;
        if (!shown.has(key)) shown.set(key, card(item)).get(key).classList.toggle("fresh", !isFirst);
        return shown.get(key);
      });
      if (!nodes.length) nodes.push(empty("Nothing has happened yet", `${START} Cards appear here as it works.`));
      // Cards that stay are not touched, so they keep their focus and their folding.
      for (const [key, node] of shown) if (!nodes.includes(node)) shown.delete(key);
      for (const node of [...list.children]) if (!nodes.includes(node)) node.remove();
      nodes.forEach((node, at) => list.children[at] === node || list.insertBefore(node, list.children[at] ?? null));
    };
    await refresh();
    return Object.assign([heading("Live"), list], { refresh });
  },

  async timeline({ project, workstream = workstreamsOf(project)[0]?.[0] ?? "", limit = 200 }) {
    const { events, more } = await api("timeline", { project, workstream, limit });
    const options = [...workstreamsOf(project).map(([id, name]) => [id, `Workstream: ${name}`]), ["", "All sessions"]];
    return [
      heading("Timeline", choice("Workstream", options, workstream, (workstream) => go("timeline", { project, workstream }))),
      more && limit < 5000 && el("a.more", { href: to("timeline", { project, workstream, limit: limit * 3 }) }, "Show earlier events"),
      events.length ? legs(events) : empty("No events here yet", START),
    ];
  },

  async record({ project, id }) {
    return [heading("In its session"), legs((await api("record", { project, id })).events, id)];
  },

  async search({ project, q = "", kind = "" }) {
    const { hits, warning } = await api("search", { project, q, kind });
    const kinds = [["", "Everything"], ["page", "Pages"], ["message", "Messages"], ["tool_call", "Tool calls"], ["tool_result", "Tool output"]];
    return [
      heading(`Search: ${q}`, choice("Kind", kinds, kind, (kind) => go("search", { project, q, kind }))),
      Boolean(hits.length && warning) && el("p.origin", capital(warning)),
      hits.length ? el(".cards", hits.map((hit) => card(hit))) : empty("Nothing found", warning ? capital(warning) : "Try other words, or all projects. Sessions started without aimem are searchable after `aimem import`."),
    ];
  },

  async wiki({ project, folder, limit }) {
    const { folders, changes } = await api("wiki_index", { project, folder, limit });
    const title = (one) => capital(one.name.replace(/^_/, "") || "pages") + (one.project === "global" ? ", for all projects" : "");
    const section = (one) => el(
      "section.panel", el("h2", title(one), el("span.origin", one.count.toLocaleString())), el("ul.rows", one.pages.map(pageRow)),
      one.count > one.pages.length && el("a.more", { href: to("wiki", { project: one.project, folder: one.name, limit: one.pages.length + 200 }) }, "Show more"),
    );
    const change = (one) => el("li", el("a", { href: to("page", { project, path: one.paths[0] }) }, one.message), el("span.origin", one.author), when(one.time));
    return [
      heading("Wiki"),
      folders.length ? folders.map(section) : empty("No pages yet", "Pages are learned from sessions. `aimem consolidate` does that for imported ones, and `aimem bootstrap` for an old project."),
      changes.length > 0 && el("section.panel", el("h2", "Latest changes"), el("ul.rows", changes.map(change))),
    ];
  },

  async page({ project, path, rev }) {
    const page = await api("page", { project, path, rev }), here = { project: page.project, path: page.path };
    const prose = el("article.prose", { innerHTML: page.html }); // The server escapes all raw HTML; see markdown.py.
    for (const code of prose.querySelectorAll(":not(pre) > code"))
      if (/^[0-9a-f]{10}$/.test(code.textContent)) code.replaceWith(el("a.evidence", { href: to("record", { project, id: code.textContent }) }, "source"));
    const restore = (rev) => action("Restore", "restore", { ...here, rev }, "Restored.", () => (location.hash === to("page", here) ? draw() : go("page", here)));
    const version = (one, at) => el(
      "li", el("a", { href: to("page", { ...here, rev: one.rev }) }, one.message), el("span.origin", one.author), when(one.time),
      at || page.deleted ? restore(one.rev) : el("span.current", "Current"),
    );
    const chips = [page.kind, page.pinned && "pinned", page.status, page.teammate && `by ${page.teammate}`, ...page.tags].filter(Boolean);
    return [
      heading(withCode(page.title)),
      el(".meta", el("code", page.path), chips.map((text) => el("span.chip", text))),
      (rev || page.deleted) && el("p.banner", rev ? `This is version ${rev}. ` : "This page was deleted. ", !page.deleted && el("a", { href: to("page", here) }, "Show the current one")),
      prose,
      page.linked.length > 0 && el("section.panel", el("h2", "Linked pages"), el("ul.rows", page.linked.map(pageRow))),
      el("section.panel", el("h2", "History"), el("ul.rows", page.history.map(version))),
    ];
  },

  async review({ project }) {
    const { entries, flags } = await api("review", { project });
    const settle = (entry, keep) => action(keep ? "Keep" : "Reject", "settle", { project: entry.project, id: entry.id, keep: keep ? "yes" : "no" }, keep ? "Kept. New sessions are told it." : "Rejected. It will not be learned again.");
    const rule = (entry) => el(
      "li.rule",
      el("", entry.asks && el("small", `To ${entry.asks}${entry.was ? `, which now says: ${entry.was}` : ""}`), el(".text", entry.text), el("small", `${entry.category} · ${entry.origin} `, entry.evidence.slice(0, 3).map((id) => el("a.evidence", { href: to("record", { project, id }) }, "source")))),
      entry.status === "waiting" && Object.assign(settle(entry, true), { className: "primary" }),
      settle(entry, false),
    );
    const flag = (one) => el("li.rule", el("", el("a", { href: to("page", { project, path: one.path }) }, one.path), ` ${one.text}`));
    const group = (title, rows) => rows.length > 0 && el("section.panel", el("h2", title, el("span.origin", String(rows.length))), el("ul.rows", rows));
    const having = (status) => entries.filter((entry) => entry.status === status).map(rule);
    return [
      heading("Review"),
      group("Waiting for you", having("waiting")), group("To look at", flags.map(flag)), group("Kept", having("kept")),
      !entries.length && !flags.length && empty("Nothing to review", 'Say a rule in a session, or run `aimem remember "TEXT"`. Rules that you did not type wait here.'),
    ];
  },

  async preview({ project, workstream = workstreamsOf(project)[0]?.[0], harness = known.harnesses[0] }) {
    const { opening, briefing } = await api("told", { project, workstream, harness }), here = { project, workstream, harness };
    const block = (title, text, nothing) => el("section.panel", el("h2", title, el("span.origin", plural(new Blob([text]).size, "byte"))), text ? el("pre", text) : el("p.origin", nothing));
    return [
      heading(
        "Next session",
        workstream && choice("Workstream", workstreamsOf(project), workstream, (workstream) => go("preview", { ...here, workstream })),
        choice("Harness", known.harnesses.map((name) => [name, capital(name)]), harness, (harness) => go("preview", { ...here, harness })),
      ),
      block(`All that ${capital(harness)} would be told`, opening, "It has missed nothing."),
      block("The briefing alone", briefing, "There are no rules or pinned pages, so nothing is sent."),
    ];
  },
};

function pageRow(page) {
  const notes = [page.pinned && "pinned", !["done", "kept"].includes(page.status) && page.status, page.teammate && `by ${page.teammate}`];
  return el("li", el("a", { href: to("page", { project: page.project, path: page.path }) }, withCode(page.title)), el("span.origin", notes.filter(Boolean).join(" · ")), when(page.time));
}
