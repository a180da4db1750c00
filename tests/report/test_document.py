from rulegen.report.document import Bullets, Document, Facts, Heading, Markdown, Paragraph, Table

REPORT = Document(
    [
        Heading("Loans", level=2),
        Paragraph([]),
        Facts([("Accuracy", "93.1%"), ("AUC", "0.912")]),
        Table(["Rule", "Rows"], [["R1", "7"], ["a|b", "1,200"]]),
        Table(["No", "rows"], []),
        Bullets(["*one*", "two"]),
    ]
)


def test_a_terminal_gets_aligned_columns_and_no_empty_blocks():
    assert REPORT.text().split("\n\n") == [
        "Loans",
        "Accuracy  93.1%\nAUC       0.912",
        "Rule   Rows\nR1        7\na|b   1,200",
        "*one*\ntwo\n",
    ]


def test_markdown_has_the_same_blocks_with_their_text_escaped():
    assert REPORT.markdown().split("\n\n") == [
        "## Loans",
        "- Accuracy: 93.1%\n- AUC: 0.912",
        "| Rule | Rows |\n|---|--:|\n| R1 | 7 |\n| a\\|b | 1,200 |",
        "- \\*one\\*\n- two\n",
    ]


def test_text_that_is_already_markdown_is_not_escaped_again():
    table = Table(["If"], [[Markdown("**Big**\nx > 1")]])
    assert Document([table]).markdown().endswith("| **Big**<br>x > 1 |\n")


def test_sentences_are_wrapped_only_to_a_given_width():
    document = Document([Paragraph(["one two three"])])
    assert document.text() == "one two three\n"
    assert document.text(width=8) == "one two\nthree\n"
