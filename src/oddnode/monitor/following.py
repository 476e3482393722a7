"""Batches from files as they appear, or from standard input as its lines arrive."""

import math
import os
import queue
import re
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from oddnode.monitor import files
from oddnode.monitor.intake import scratch_folder
from oddnode.monitor.monitor import Monitor
from oddnode.monitor.rows import BadBatch
from oddnode.monitor.update import Update

_POLL_SECONDS = 0.5
_DATABASE_SECONDS = 5  # between looks at what has no stamp to show a change
_BLOCK, _MOST_BLOCKS = 1 << 20, 64  # of standard input that may wait in memory
_MOST_BREAKS = 100  # within one pair of quotes, so that a stray quote cannot hold up the stream for good
_PIPED = "standard input"

Outcome = Update | BadBatch  # a refusal does not end the watch, as a fault of the state or the rules does


def follow_files(monitor: Monitor, paths: list[Path], known: Path | None) -> Iterator[Outcome]:
    """A file is read once it is the same at two looks, or grows by lines. A refused one waits to change."""
    tried: dict[files.File, float] = {}  # when each is worth another look
    before = {file.path: file for file in files.listed(paths)}
    yield monitor.update([], known=known, sweep=True)
    while True:
        time.sleep(_POLL_SECONDS)
        now, found = time.monotonic(), list(files.listed(paths, missing_ok=True))
        still = [
            file for file in found if file.path in before and (file == before[file.path] or file.has_lines)
        ]
        if ready := [file for file in still if tried.get(file, now) <= now]:
            yield from _take_files(monitor, ready, known, tried)
        before = {file.path: file for file in found}
        tried = {file: tried[file] for file in found if file in tried}


def _take_files(
    monitor: Monitor, ready: list[files.File], known: Path | None, tried: dict[files.File, float]
) -> Iterator[Outcome]:
    """All together or, if that is refused, one by one, so that a bad file holds up no other."""
    try:
        batch = monitor._intake.of_listed(monitor._state, ready)
        outcome: Outcome = monitor.update(batch, known=known, sweep=True)
        cut = {file.path for file, _ in batch.sources if file.is_cut}
    except BadBatch as error:
        if len(ready) > 1:
            for file in ready:
                yield from _take_files(monitor, [file], known, tried)
            return
        outcome, cut = error, set()
    for file in ready:
        if file.path in cut:
            tried[file] = time.monotonic() + files.QUIET_SECONDS
        else:
            tried[file] = math.inf if file.stamp else time.monotonic() + _DATABASE_SECONDS
    yield outcome


def follow_lines(monitor: Monitor, known: Path | None) -> Iterator[Outcome]:
    """The lines that arrive while one batch is scored are the next batch. A bad line is refused alone."""
    entries = (monitor._intake.description or {}).get("edges", ())
    head: list[bytes] | None = None
    lines: list[bytes] = []
    n_before = 0
    yield monitor.update([], known=known, sweep=True)
    for arrived in _whole_lines():
        lines += arrived
        if head is None:
            if (head := _head_of(lines, entries)) is None:
                continue
            lines = lines[len(head) :]
        if lines:
            yield from _take_lines(monitor, b"".join(head), lines, n_before, known)
        n_before, lines = n_before + len(lines), []


def _head_of(lines: list[bytes], entries: list[dict[str, Any]]) -> list[bytes] | None:
    """The comments and the header, to put before every batch. None until a line follows the comments."""
    comments = list(takewhile(lambda line: line.startswith(b"#"), lines))
    if len(comments) == len(lines):
        return None
    first = lines[len(comments)]
    if first.lstrip().startswith(b"{") or all("header" in entry for entry in entries):
        return comments
    sources = [name for entry in entries for name, role in entry["columns"].items() if role == "source"]
    cells = {cell.strip(' "') for cell in re.split(r"[,;|\t\r\n]", first.decode(errors="replace").lower())}
    is_header = any(name.lower() in cells for name in sources)
    return [*comments, first] if is_header or not comments else comments  # Zeek's header is a comment


def _take_lines(
    monitor: Monitor, head: bytes, lines: list[bytes], n_before: int, known: Path | None
) -> Iterator[Outcome]:
    try:
        with scratch_folder(monitor._state) as folder:
            (folder / _PIPED).write_bytes(head + b"".join(lines))
            batch = monitor._intake.of_tables({_PIPED: folder / _PIPED})
        rows = replace(batch.rows, numbers=batch.rows.numbers + n_before)
        yield monitor.update(batch._replace(rows=rows, is_piped=True), known=known, sweep=True)
    except BadBatch as error:
        if half := len(lines) // 2:
            yield from _take_lines(monitor, head, lines[:half], n_before, known)
            yield from _take_lines(monitor, head, lines[half:], n_before + half, known)
        else:
            yield BadBatch(f"Row {n_before + 1:,} of {_PIPED} is refused. Read alone: {error}")


def _whole_lines() -> Iterator[list[bytes]]:
    """All the lines that have arrived, without blank ones. A line break within quotes ends no line."""
    blocks: queue.Queue[bytes] = queue.Queue(_MOST_BLOCKS)

    def pump() -> None:
        while block := os.read(sys.stdin.fileno(), _BLOCK):
            blocks.put(block)
        blocks.put(b"")

    threading.Thread(target=pump, daemon=True).start()
    rest, has_ended = b"", False
    while not has_ended:
        arrived = [blocks.get() for _ in range(max(blocks.qsize(), 1))]
        has_ended = not arrived[-1]
        *pieces, last = (rest + b"".join(arrived) + b"\n" * has_ended).split(b"\n")
        lines, rest = [], b""
        for piece in pieces:
            rest += piece + b"\n"
            is_in_quotes = rest.count(b'"') % 2 == 1 and not rest.lstrip().startswith(b"{")
            if not is_in_quotes or rest.count(b"\n") > _MOST_BREAKS:
                lines.append(rest)
                rest = b""
        lines += [rest] * has_ended
        rest += last
        yield [line for line in lines if line.strip()]
