"""`rankloop move` where there is no cluster. `tests/cluster` has the rest."""


def test_without_a_cluster_a_move_names_the_setting_and_changes_nothing(cli):
    cli.index(cli.file("a.jsonl", [{"id": "a", "title": "Green tea"}]))
    assert "RANKLOOP_OPENSEARCH_URL" in cli.fails("move", "docs", "--to", "opensearch")
    assert cli.json("move", "docs", "--to", "memory") == {"collection": "docs", "engine": "memory"}
    assert "--to or --cancel" in cli.fails("move", "docs")
    assert "missing" in cli.fails("move", "missing", "--cancel")
