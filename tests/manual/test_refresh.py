"""The script that renews what the manual shows."""

from scripts.manual.refresh import refresh

PAGE = """\
```python
open("note.txt", "w").write("saved")
print(6 * 7)
```

```output
{python}
```

```console
$ echo not shown
$ cat note.txt
{command}
```
"""


def test_shown_output_is_renewed_and_nothing_else_changes(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE.format(python="an old\nand longer answer", command="..."))
    refresh(page)
    assert page.read_text() == PAGE.format(python="42", command="saved")
