"""Decodes an 8-bit grey PNG."""

import struct
import zlib


def predict(method: int, left: int, above: int, corner: int) -> int:
    paeth = min((left, above, corner), key=lambda level: abs(left + above - corner - level))
    return (0, left, above, (left + above) // 2, paeth)[method]


def decode(file: bytes) -> list[list[int]]:
    """The rows, from the top."""
    assert file.startswith(b"\x89PNG\r\n\x1a\n")
    chunks: dict[bytes, bytes] = {}
    at = 8
    while at < len(file):
        length, kind = struct.unpack_from(">I4s", file, at)
        chunks[kind] = chunks.get(kind, b"") + file[at + 8 : at + 8 + length]
        at += length + 12
    width, height, depth, colour, _, _, interlace = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    assert (depth, colour, interlace, chunks[b"IEND"]) == (8, 0, 0, b"")

    rows = [[0] * (width + 1)]  # The filters see zeros above and to the left.
    for method, *residues in struct.iter_unpack(f"{width + 1}B", zlib.decompress(chunks[b"IDAT"])):
        above, row = rows[-1], [0]
        for column, residue in enumerate(residues):
            row.append((residue + predict(method, row[-1], above[column + 1], above[column])) % 256)
        rows.append(row)
    assert len(rows) == height + 1
    return [row[1:] for row in rows[1:]]
