"""Listing and reading skills."""


async def test_skills_are_read_within_their_folders_and_never_outside(worker, api, tmp_path, caplog):
    folder = tmp_path / "skills"
    for name, content in {
        "skills/tides/SKILL.md": b"\xef\xbb\xbf---\r\ndescription: >\r\n  Tide tables.\r\n---\r\nGo.",
        "skills/tides/notes/ebb.md": b"Ebb.",
        "skills/tides/.env": b"private",
        "skills/tides/chart.png": b"\x89PNG",
        "skills/torn/SKILL.md": b"---\ndescription: [\n---\n",
        "skills/loose.md": b"private",
        "elsewhere/SKILL.md": b"private",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (folder / "tides/link.md").symlink_to(tmp_path / "elsewhere/SKILL.md")
    outside = [
        "../loose.md",
        str(tmp_path / "elsewhere/SKILL.md"),
        "link.md",
        ".env",
        "notes",
        "a\0",
        "chart.png",
    ]
    refused = [
        *({"name": "tides", "path": path} for path in outside),
        {"name": "linked"},
        {"name": "../elsewhere"},
    ]
    code = """
read = [await skills.read(name="tides"), await skills.read(name="tides", path="notes/ebb.md")]
return [await skills.list(), read, await parallel([skills.read(**each) for each in input])]
"""
    async with worker(skills=[folder]):
        (tides, torn), (main, note), others = (await api.cell(code, refused)).output
    assert tides == {
        "name": "tides",
        "description": "Tide tables.",
        "files": ["SKILL.md", "chart.png", "notes/ebb.md"],
    }
    assert torn["name"] == "torn" and "cannot be read" in torn["description"]
    assert main.startswith("---\n") and note == "Ebb."
    assert [one["error"]["code"] for one in others] == ["task_error"] * len(refused)
    assert f"add {tmp_path / 'elsewhere'} to TURNOUT_SKILLS" in caplog.text
