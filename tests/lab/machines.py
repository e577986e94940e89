"""Several machines of one user, which edit, forget and sync, beside an independent account of what must be left."""

import random
import shutil
import subprocess
from pathlib import Path

from tests.lab import stores
from tests.lab.world import World, snapshot


def machine(name, marker=True):
    made = World(project=f"{name}/checkout")
    made.env["USER"] = name
    if marker:
        (made.project / ".aimem.toml").write_text('project = "shop"\n')
    return made


def pages(world):
    return {
        str(path.relative_to(folder)): path.read_text()
        for folder in world.data.glob("wiki/*/shop*")
        for path in folder.rglob("*.md")
        if path.is_file()
    }


def every_byte(folder):
    """Of its files, and of every git object in it, whether anything reaches that or not."""
    dump = ("cat-file", "--batch-all-objects", "--batch")
    stores = (path.parent for path in Path(folder).rglob("objects") if (path.parent / "HEAD").exists())
    objects = [
        subprocess.run(["git", "--git-dir", store, *dump], capture_output=True, check=True).stdout for store in stores
    ]
    return b"".join([*snapshot(Path(folder)).values(), *objects, *(bytes(path) for path in Path(folder).rglob("*"))])


class Story:
    """Every word is unique, and is written once. `run(world, *args)` runs aimem there."""

    def __init__(self, seed, worlds, run):
        self.random, self.worlds, self.run, self.steps = random.Random(seed), worlds, run, []
        self.remote = worlds[0].root / "remote.git"
        self.kept, self.forgotten, self.homes, self.doomed = set(), set(), {}, set()

    def step(self):
        world = self.random.choice(self.worlds)
        action = self.random.choice(
            [
                self.append,
                self.append,
                self.edit,
                self.say,
                self.sync,
                self.sync,
                self.sync,
                self.forget_text,
                self.forget_page,
            ]
        )
        self.steps.append((world.env["USER"], action.__name__, action(world)))

    def word(self, home=None):
        self.kept.add(word := f"word{self.random.getrandbits(40):010x}z")
        self.homes[word] = home
        return word

    def append(self, world):
        path = f"notes/{self.random.choice('abc')}.md"
        self.run(
            world,
            "write-page",
            "--path",
            path,
            "--append",
            "--body",
            line := f"{self.word(path)} and {self.word(path)}",
        )
        return path, line

    def edit(self, world):
        """By hand, in the middle of a line."""
        if found := sorted(world.data.glob("wiki/*/shop*/notes/?.md")):
            path = self.random.choice(found)
            path.write_text(path.read_text().replace(" and ", f" {(word := self.word(f'notes/{path.name}'))} and ", 1))
            return path.name, word

    def say(self, world):
        session = stores.Claude(world.home, world.project).user(word := self.word())
        self.run(world, "import")
        shutil.rmtree(session.path.parent)
        return word

    def sync(self, world):
        self.run(world, "sync", str(self.remote))

    def forget_text(self, world):
        held = world.stored_bytes()
        if known := sorted(word for word in self.kept if word.encode() in held):
            self.run(world, "forget", "--text", word := self.random.choice(known), "--confirm")
            self.kept.remove(word)
            self.forgotten.add(word)
            return word

    def forget_page(self, world):
        """What other machines wrote on it, and this one has not seen, may go or stay."""
        if known := [path for path in sorted(pages(world)) if len(path) == len("notes/a.md")]:
            path = self.random.choice(known)
            seen = {word for word in self.homes if word in pages(world)[path]}
            self.run(world, "forget", "--page", path, "--confirm")
            self.doomed.add(path)
            self.kept -= seen
            self.forgotten |= seen
            return path, seen

    def check(self):
        for world in self.worlds * 2:
            self.sync(world)
        logs = [self.run(world, "log", "--all", "--limit", "0", "--json") for world in self.worlds]
        assert all(pages(world) == pages(self.worlds[0]) for world in self.worlds) and logs.count(logs[0]) == len(
            logs
        ), self.steps
        held = str(pages(self.worlds[0])) + str(logs[0])
        lost = [word for word in self.kept if word not in held and self.homes[word] not in self.doomed]
        assert not lost, (lost, self.steps)
        for folder in (self.remote, *(world.data for world in self.worlds)):
            everything = every_byte(folder)
            returned = [word for word in self.forgotten if word.encode() in everything]
            assert not returned, "\n".join(map(str, (folder, returned, pages(self.worlds[0]), *self.steps)))


class TeamStory(Story):
    """The machines are different people's. What one says goes on a page that only they may ever have."""

    def say(self, world):
        self.run(world, "write-page", "--path", f"sessions/{world.env['USER']}", "--append", "--body", "confidential")

    def sync(self, world):
        self.run(world, "sync", "--team", str(self.remote))

    def check(self):
        for world in self.worlds * 2:
            self.sync(world)
        assert b"confidential" not in every_byte(self.remote), self.steps
        for world in self.worlds:
            for path in [path for path in pages(world) if path.startswith("sessions/")]:
                assert path == f"sessions/{world.env['USER']}.md"
                self.run(world, "delete-page", path)
        super().check()
