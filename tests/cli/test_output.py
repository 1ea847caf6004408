from ppcv.cli.output import print_table


def test_a_wide_table_in_a_pipe_splits_no_id(capsys):
    print_table([f"column_{n}" for n in range(40)], [["dcy0w3t9"] * 40])
    assert capsys.readouterr().out.split().count("dcy0w3t9") == 40
