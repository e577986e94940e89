"""What a person or a model reads of a session. After a change that is meant: LAB_UPDATE_GOLDEN=1 scripts/test -k golden"""

import os
import random
import uuid
from pathlib import Path

import pytest

from tests.lab import views

UPDATE = os.environ.get("LAB_UPDATE_GOLDEN")


@pytest.mark.parametrize("write", [views.plain, views.eventful, views.long, views.cut_off], ids=lambda f: f.__name__)
def test_every_view_reads_as_its_golden_file(world, monkeypatch, write):
    bits = random.Random(0).getrandbits
    monkeypatch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=bits(128), version=4))
    world.env["TZ"] = "UTC"
    text = views.as_text(world, views.views(world, write(world)))
    golden = Path(__file__).with_name("golden") / f"{write.__name__}.txt"
    if UPDATE:
        golden.write_text(text, encoding="utf-8")
    assert text == golden.read_text(encoding="utf-8")
