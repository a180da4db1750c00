import io
import zipfile

from rulegen.formats import sources
from rulegen.options import ReadOptions


def test_a_sheet_is_read_though_its_merged_cells_cannot_be():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in ["ab", "xy", "zy"]
    )
    table = f'<table:table table:name="s">{"".join(rows)}</table:table>'
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content>{table}</office:document-content>"
        )
    raw = sources.read(sources.File.of("t.ods", data.getvalue()), ReadOptions())
    assert raw.names == ["a", "b"]
    assert raw.cells["a"].to_pylist() == ["x", "z"]
