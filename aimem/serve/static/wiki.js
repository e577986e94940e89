// The wiki's views: its index, one page, and review.

function pageRow(page, project) {
  const notes = dotted(page.pinned && "pinned", !["done", "kept"].includes(page.status) && page.status, page.teammate && `by ${page.teammate}`);
  return el("li", el("a", { href: pageLink(page, project) }, withCode(page.kind === "rule" && page.text.startsWith(page.title) ? page.text : page.title)), notes, when(page.time));
}

// A list of which the first few show.
function rowsOf(rows, first) {
  const list = el("ul.rows", rows.slice(0, first));
  const more = button(`Show all ${rows.length.toLocaleString()}`, () => (list.append(...rows.slice(first)), more.remove(), rows[first].querySelector("a, button")?.focus()), ".quiet.more");
  return [list, rows.length > first && more];
}

async function wikiView({ project, folder, limit, of }) {
  const { folders, changes } = await api("wiki_index", { project: of ?? project, folder, limit });
  const title = (one) => capital(one.name.replace(/^_/, "") || "pages") + (one.project === "global" ? ", for all projects" : "");
  const section = (one) => panel(
    title(one), one.count, el("ul.rows", one.pages.map((page) => pageRow(page, project))),
    one.count > one.pages.length && el("a.more", { href: `${to("wiki", { project, of: one.project, limit: one.pages.length + 200 })}&folder=${encodeURIComponent(one.name)}` }, "Show more"),
  );
  const change = (one) => el("li", el("a", { href: to("page", { project, path: one.paths[0] }) }, one.message), el("span.origin", one.author), when(one.time));
  return [
    heading("Wiki"),
    folders.length ? folders.map(section) : empty("No pages yet", "Pages are learned from sessions. `aimem consolidate` does that for imported ones, and `aimem bootstrap` for an old project."),
    changes.length > 0 && panel("Latest changes", null, el("ul.rows", changes.map(change))),
  ];
}

// A page's text, with its citations as links and its times in the browser's zone.
function proseOf(html) {
  const prose = el("article.prose.markdown", { innerHTML: html }); // The server escapes all raw HTML; see markdown.py.
  for (const code of prose.querySelectorAll("code[data-source]")) code.replaceWith(el("a.evidence", { href: code.dataset.source }, "source"));
  const texts = document.createTreeWalker(prose, NodeFilter.SHOW_TEXT), dated = [];
  while (texts.nextNode()) if (!texts.currentNode.parentElement.closest("code") && texts.currentNode.data.includes(" UTC")) dated.push(texts.currentNode);
  for (const text of dated) {
    const local = (piece, time = `${piece.slice(0, -4).replace(" ", "T")}Z`) => (isNaN(new Date(time)) ? piece : timeNode(time, momentOf(time)));
    text.replaceWith(...text.data.split(/(\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d)? UTC)/).map((piece, at) => (at % 2 ? local(piece) : piece)));
  }
  return prose;
}

// The draft outlives a conflict: the newer version is shown below it, and saving again replaces that.
function editor(page, given) {
  const draft = el("textarea", { defaultValue: page.body, ariaLabel: "The page's Markdown", rows: 20 }), conflict = el("");
  let { version } = page;
  const save = writer("Save", async () => {
    try {
      const reply = await post("save_page", { project: page.project, path: page.path, body: draft.value, version });
      await draw();
      notify("Saved.", undoing(reply, draw));
    } catch (error) {
      if (error.reason !== "precondition_failed") throw error;
      const newer = await api("page", given);
      version = newer.version;
      fill(save, "Save over it");
      fill(conflict, el("p.banner", { role: "alert" }, `This page ${newer.deleted ? "was deleted" : "has changed"} since you opened it, so nothing was saved. Your text is still above.`), !newer.deleted && panel("The newer version", null, el("pre", newer.body)));
    }
  }, ".primary");
  return el(".editor", draft, el(".actions", button("Cancel", () => draw()), save), conflict);
}

async function pageView({ project, path, rev }) {
  const page = await api("page", { project, path, rev }), here = { project, path: page.address };
  const target = { project: page.project, path: page.path, version: page.version }, prose = proseOf(page.html), isGlobal = page.project === "global";
  const showCurrent = () => (history.replaceState(null, "", to("page", here)), draw());
  const version = (one, at) => el(
    "li", el("a", { href: to("page", { ...here, rev: one.rev }) }, one.message), el("span.origin", one.author), when(one.time),
    at || page.deleted ? pageWriter("Restore", "restore", { ...target, rev: one.rev }, "Restored.", showCurrent) : el("span.current", "Current"),
  );
  const edit = button("Edit", () => {
    prose.replaceWith(editor(page, here));
    for (const tool of edit.parentElement.children) tool.disabled = true;
    Object.assign(document.querySelector(".editor textarea"), { selectionStart: 0, selectionEnd: 0 }).focus({ preventScroll: true });
  });
  const isReadable = page.body || !page.problem;
  const tools = !rev && !page.deleted && [
    isReadable && edit,
    isReadable && page.kind !== "rule" && pageWriter(page.pinned ? "Unpin" : "Pin", "pin_page", { ...target, pinned: page.pinned ? "no" : "yes" }, page.pinned ? "Unpinned." : "Pinned. Every new session is told it."),
    pageWriter(isGlobal ? "Delete everywhere" : "Delete", "delete_page", target, "Deleted. Its history stays."),
  ];
  const chips = [page.kind, page.pinned && "pinned", page.status, page.teammate && `by ${page.teammate}`, ...page.tags];
  return {
    title: page.title,
    nodes: [
      heading(withCode(page.title), tools),
      el(".meta", el("code", page.path), chip(isGlobal && "for all projects", "shared"), chips.map((text) => chip(text)), page.session && el("a.origin", { href: to("session", { project, id: page.session }) }, "Read the session")),
      (rev || page.deleted) && el("p.banner", rev ? `This is version ${rev}. ` : "This page was deleted. ", !page.deleted && el("a", { href: to("page", here) }, "Show the current one")),
      page.problem && el("p.banner", `There is a problem with this page's file: ${page.problem}`),
      isReadable && prose,
      page.linked.length > 0 && panel("Linked pages", null, el("ul.rows", page.linked.map((one) => pageRow(one, project)))),
      panel("History", page.history.length, rowsOf(page.history.map(version), 10)),
    ],
  };
}

// A row of review. After a verdict it stays where it is, at its size, so that no other row moves under the pointer.
function reviewRow(content, toolsOf) {
  const row = el("li.rule"), show = () => fill(row, content, el(".tools", toolsOf(verdict, row, show)));
  const verdict = (label, name, given, done, kind) => writer(label, async () => {
    const reply = await post(name, typeof given === "function" ? given() : given);
    const undo = writer("Undo", () => post(...reply.undo).then(() => (show(), row.querySelector(".tools button").focus())));
    row.style.minHeight = `${row.offsetHeight}px`;
    fill(row, el(".settled", undo, el("", el("b", { role: "status" }, done), el(".text.origin", reply.text ?? content.textContent))));
    undo.focus({ preventScroll: true });
  }, kind);
  show();
  return row;
}

function entryRow(entry, project) {
  const given = { project: entry.project, id: entry.id, shown: entry.text }, everywhere = entry.project === "global" ? " everywhere" : "";
  const sources = entry.evidence.slice(0, 3).map((id) => el("a.evidence", { href: eventLink(project, id) }, "source"));
  const content = el(
    "", entry.asks && el("small", `To ${entry.asks}${entry.was ? `, which now says: ${entry.was}` : ""}`), el(".text", withCode(entry.text)),
    el("small", chip(everywhere && "for all projects", "shared"), `${entry.category} · ${entry.origin} `, sources),
  );
  return reviewRow(content, (verdict, row, show) => {
    const reword = () => {
      const input = el("textarea", { defaultValue: entry.text, rows: 3, ariaLabel: "The rule in your words", onkeydown: (event) => event.key === "Escape" && cancel() });
      const cancel = () => (show(), row.querySelector(".tools button").focus());
      fill(row, input, el(".tools", button("Cancel", cancel), verdict("Save", "reword", () => ({ ...given, text: input.value }), "Reworded and kept.", ".primary")));
      input.focus();
    };
    return [
      entry.status !== "kept" && verdict(entry.status === "waiting" ? `Keep${everywhere}` : "Keep after all", "settle", { ...given, keep: "yes" }, "Kept. New sessions are told it.", entry.status === "waiting" ? ".primary" : ""),
      entry.status !== "rejected" && [entry.type === "rule" && button("Reword", reword), verdict(`Reject${everywhere}`, "settle", { ...given, keep: "no" }, "Rejected. It will not be learned again.")],
    ];
  });
}

async function reviewView({ project }) {
  const { entries, flags } = await api("review", { project });
  const flagRow = (flag) => reviewRow(
    el("", el("a", { href: to("page", { project, path: flag.path }) }, flag.path), ` ${flag.text}`),
    (verdict) => verdict("Clear", "clear_flag", { project, mark: flag.mark }, "Cleared, until the page changes."),
  );
  const having = (status, isGlobal) => entries.filter((one) => one.status === status && (isGlobal == null || isGlobal === (one.project === "global"))).map((one) => entryRow(one, project));
  const group = (title, rows) => rows.length > 0 && panel(title, rows.length, el("ul.rows", rows)), rejected = having("rejected");
  return [
    heading("Review"),
    entries.length === rejected.length && !flags.length && empty("Nothing to review", 'Say a rule in a session, or run `aimem remember "TEXT"`. Rules that you did not type wait here.'),
    group("Waiting for you", having("waiting")), group("To look at", flags.map(flagRow)), group("Kept", having("kept", false)), group("Kept for all projects", having("kept", true)),
    rejected.length > 0 && el("details.panel", el("summary", "Rejected", el("span.origin", String(rejected.length))), el("ul.rows", rejected)),
  ];
}
