"""Files as banks, shops and spreadsheets export them."""

import numpy as np
import openpyxl
import pytest

from oddnode import OddnodeError, read_graph
from oddnode.io.schema.values import interpret

RNG = np.random.default_rng(0)
PAYMENTS = [
    {"row": row, "a": a, "b": b, "amount": amount}
    for row, (a, b, amount) in enumerate(RNG.integers(100, 130, (120, 3)).tolist(), 1)
]
ACCOUNTS = "id,age\n" + "".join(f"k{node},{node % 7}\n" for node in range(100, 130))


def table(header, row):
    return "\n".join(filter(None, [header, *(row.format(**each) for each in PAYMENTS)])) + "\n"


CLEAN = table("payer,payee,amount", "k{a},k{b},{amount}")


@pytest.mark.parametrize(
    "text",
    [
        table("Currency,Debit Account,Credit Account,amount", "EUR,k{a},k{b},{amount}"),
        table("Zweck;Ordonnateur;Bénéficiaire;amount", "Miete {row};k{a};k{b};{amount}"),
        table("取引日,送金元,送金先,amount", "2024年1月5日,k{a},k{b},¥{amount}"),
        table("Nr,Valuta,Von,Nach,amount", "{row},20240131,k{a},k{b},{amount}"),
        table("order_no,status,customer_id,counterparty,amount", "o{row},paid,k{a},k{b},{amount}"),
        table("From Bank,Account,To Bank,Account,amount", "{a},k{a},{b},k{b},{amount}"),
        table("Sender Name,Sender Account,Receiver Account,amount", "Ann {a},k{a},k{b},{amount}"),
        CLEAN + "Total,,1234\n",
        CLEAN + "\nMade on 2024-03-01\nPage 1\n",
        CLEAN + "(120 rows)\n",
        CLEAN.replace("\nk110", "\n\ufeffpayer,payee,amount\nk110"),
    ],
    ids=lambda text: text[:25] + text[-10:],
)
def test_an_export_reads_like_the_clean_file(save, same, text):
    same(read_graph(save("clean.csv", CLEAN)), read_graph(save("e.csv", text)))


@pytest.mark.parametrize("row", ["2024-01-31,{a},{b}", "t{row},{a},{b}", "{row},{a},{b}", "{a} {b} {{}}"])
def test_without_a_header_the_ends_are_the_columns_that_share_ids(save, same, row):
    clean = read_graph(save("clean.csv", table("", "{a},{b}")))
    same(clean, read_graph(save("e.txt", table("", row))).replace(events=None))


def test_skipped_rows_are_counted(save):
    notes = read_graph(save("e.csv", CLEAN + "k101,,5\nTotal,,1234\n\nThe end\n")).notes
    assert "e.csv: 1 row with one end, such as cash, kept as events of that node." in notes
    assert "e.csv: skipped the footer 'The end' in row 125." in notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("Beleg,Kunde,Laden", "b{row},k{a},l{b}"), "--source-column and --target-column"),
        (table("Beleg,Kunde,Laden", "{row},5{a},9{b}"), "--source-column and --target-column"),
        ("0,1,0,0,1,0,0,0,0,1\n" * 10, "adjacency matrix"),
        (table("payer,payee", "{a},{b}.0"), "two ways: e.csv has '100.0', and also has '100'"),
        (table("payer,payee", "4.{a}E+15,4.{b}E+15"), "a spreadsheet has rounded"),
        (table("payer,payee,amount", "k{a},k{b},{amount} doubloons"), "'amount': .* is not a number"),
        ("payer,payee,stars\nk1,k2,about 4\n" + "k2,k3,5\n" * 20, "row 2, column 'stars': 'about 4'"),
        (CLEAN + "\nk100\nk100,k101,5\n", "row 123 has 1 of 3 cells"),
    ],
    ids=lambda text: text[:20],
)
def test_what_could_be_misread_is_refused(save, text, message):
    with pytest.raises(OddnodeError, match=message):
        read_graph(save("e.csv", text))


def test_ids_in_another_case_than_the_node_table_are_refused(save):
    with pytest.raises(OddnodeError, match=r"e\.csv has 'K100', and n\.csv has 'k100'"):
        read_graph(save("e.csv", CLEAN.replace(",k", ",K")), save("n.csv", ACCOUNTS))


def test_a_label_of_edges_is_explained(save):
    with pytest.raises(OddnodeError, match="labels edges"):
        read_graph(save("e.csv", table("payer,payee,isFraud", "k{a},k{b},0")), label="isFraud")


def test_users_and_shops_with_the_same_numbers_stay_apart(save, column):
    edges, users = save("e.csv", table("userId,shopId", "{a},{b}")), ACCOUNTS.replace("k", "")
    graph = read_graph(edges, save("n.csv", users.replace("id", "user_id")))
    assert graph.n_edges == len({(each["a"], each["b"]) for each in PAYMENTS})
    assert (column(graph, "age")["userId 101"], column(graph, "age")["shopId 101"]) == (3, None)
    with pytest.raises(OddnodeError, match="could describe either"):
        read_graph(edges, save("n.csv", users))
    assert read_graph(save("e.csv", table("user_id,friend_id", "{a},{b}"))).n_nodes == 30


def test_one_workbook_holds_both_tables(save, same, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title, text in {"Old": CLEAN, "Accounts": ACCOUNTS, "March": CLEAN + "Total,,9"}.items():
        sheet = book.create_sheet(title)
        for line in text.splitlines():
            sheet.append([int(cell) if cell.isdigit() else cell for cell in line.split(",")])
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(OddnodeError, match="'Old' and 'March' have the same columns"):
        read_graph(path)
    book["Old"].sheet_state = "hidden"
    book.save(path)
    same(read_graph(save("e.csv", CLEAN), save("n.csv", ACCOUNTS)), read_graph(path, path))


@pytest.mark.parametrize(
    ("kind", "value", "spellings"),
    [
        ("number", 1204.5, ["R$ 1.204,50", "1 204,50 zł", "1204.5元", "SEK 1204,50", "1,204.50 CR"]),
        ("number", -7.25, ["7.25 DR", "-US$7.25", "$ (7.25)"]),
        ("number", 0, [" $-   "]),
        ("date", 19753, ["20240131", "2024年1月31日", "2024년 1월 31일", "Wed, 31 Jan 2024 00:00:00 GMT"]),
        ("date", 19723, ["2024-01"]),
    ],
)
def test_local_spellings(kind, value, spellings):
    for text in spellings:
        column, values = interpret("x", [text, "0000-00-00"], np.ones(2), ".")
        assert (column.kind, values[0]) == (kind, value), text


def test_digits_that_are_no_quantity(save):
    nodes = "id,phone,card number,opened,number\nk100,+4917,4001,20240131,3\nk101,+4918,4002,20231201,4\n"
    graph = read_graph(save("e.csv", "payer,payee\nk100,k101\n"), save("n.csv", nodes))
    assert [column.kind for column in graph.columns] == ["category", "category", "date", "number"]
