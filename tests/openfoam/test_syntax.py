"""Dictionaries as people write them."""

import numpy as np
import pytest

from pinneapple_check.errors import Unreadable
from pinneapple_check.solvers.openfoam.dictionary import Unknown
from pinneapple_check.solvers.openfoam.syntax import read_dictionary


@pytest.fixture
def read(project):
    def read(text, **others):
        for name, content in others.items():
            project.write(f"case/system/{name}", content)
        return read_dictionary(project.write("case/system/main", text), project.root / "case")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "nu 1e-5;",
        "nu [0 2 -1 0 0 0 0] 1e-5;",
        "nu nu [0 2 -1 0 0] 1.0E-05; // water",
        "nu 10 [mm^2/s];",
        "/* a */ nu /* b; */ 1e-5 ;;",
        "nu 3; nu 1e-5;",
        "#default nu 1e-5; #default nu 3;",
        "a 1e-5; nu $a;",
        "a 1e-5; nu ${a};",
        "a { b 1e-5; } nu $a.b;",
        "a { b 1e-5; } nu $a/b;",
        "a { nu 1e-5; } $a;",
        "a 1e-5; b { a 3; c $:a; } nu $b.c;",
        "a 1e-5; b { a 3; c $!a; } nu $/b/c;",
        "a 1e-5; b { a 3; c $../a; } nu $b/c;",
        "a 1e-5; b { a 3; c $..a; } nu $b/c;",
        '"(nu|mu)" 1e-5;',
        '"n.*" 3; nu 1e-5; ".*" 4;',
        "#inputMode merge\nnu 1e-5;",
        "functions { #includeFunc streamlines(fields=(p U), name=a)\n #includeFunc mag\n } nu 1e-5;",
        "code #{ if (a) { b; } #}; nu 1e-5;",
        "f #codeStream { code #{ os << 1; #}; }; nu 1e-5;",
        'a #calc "1; 2"; b #eval{ 2*(3) }; c ${{ 1 }}; nu 1e-5;',
    ],
)
def test_ways_to_give_one_number(read, text):
    assert read(text).number("nu") == pytest.approx(1e-5)


@pytest.mark.parametrize(
    "text",
    [
        'nu #calc "1e-5";',
        "nu #eval{ 1e-5 };",
        "nu #codeStream { code #{ os << 1e-5; #}; };",
        "nu $HOME;",
        "#ifeq $a 1\nnu 1e-5;\n#else\nnu 2e-5;\n#endif",
        "nu 1e-5; #remove nu",
    ],
)
def test_what_needs_code_or_the_environment_is_unknown(read, text):
    assert read(text).number("nu") is None


def test_keys_keep_their_brackets(read):
    schemes = read("s bounded Gauss upwind; div(phi,U) $s; div((nuEff*dev2(T(grad(U))))) Gauss linear;")
    assert schemes.words("div(phi,U)") == ("bounded", "Gauss", "upwind")
    assert schemes.words("div((nuEff*dev2(T(grad(U)))))") == ("Gauss", "linear")


def test_a_name_wins_over_a_group_and_a_group_over_a_pattern(read):
    patches = read('lid { type a; }\nwall { type b; }\n".*" { type c; }\n"in.*" { type d; }')
    asked = [("lid", ("wall",)), ("floor", ("wall",)), ("outlet", ()), ("inlet", ())]
    assert [patches.find(*each).value.word("type") for each in asked] == ["a", "b", "c", "d"]


def test_a_merge_leaves_the_original_of_a_macro_alone(read):
    solvers = read("p { tolerance 1; smoother a; } q { $p; tolerance 2; } q { more 3; }")
    assert [solvers.child(name).number("tolerance") for name in "pq"] == [1, 2]
    assert list(solvers.child("q").entries) == ["tolerance", "smoother", "more"]


@pytest.mark.parametrize(
    "name", ["values", "$FOAM_CASE/system/values", "<system>/values", "../system/values"]
)
def test_an_include_keeps_its_own_file_and_line(read, name):
    main = read(f'#include "{name}"\nb $a;', values="// shared\na 2;")
    assert main.number("b") == 2
    assert str(main.locate("a")).endswith("values:2")


def test_an_include_is_not_followed_out_of_the_case(read, project):
    outside = project.write("outside", "nu 1;")
    (project.root / "case/system").mkdir(parents=True)
    (project.root / "case/system/link").symlink_to(outside)
    for name in ("../../outside", outside, "link"):
        main = read(f'#include "{name}"\nb $nu;')
        assert main.items("b") == [Unknown("$nu")]
        assert "outside the case" in main.excuse()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("List<scalar> 3(1 -2.5e-1 .5)", [1, -0.25, 0.5]),
        ("List<scalar> (1  2\t3)", [1, 2, 3]),
        ("List<scalar> 2{7}", [7, 7]),
        ("List<scalar> 2(-nan inf)", [np.nan, np.inf]),
        ("List<scalar> 2(1 // first; (of two)\n 2 /* ) */)", [1, 2]),
        ("List<vector> 2((1 2 3)(4 5 6))", [[1, 2, 3], [4, 5, 6]]),
        (
            "List<label> 8(0 12 345 6789 10000 654321 9999999 7)",
            [0, 12, 345, 6789, 10000, 654321, 9999999, 7],
        ),
        ("List<label> 2(12345678 -3)", [12345678, -3]),
        ("List<label> 2(12345678 3)", [12345678, 3]),
        ("List<scalar> 0()", []),
        ("List<scalar> 0", []),
    ],
)
def test_lists(read, text, values):
    found = read(f"a {text};\nb 1;")
    np.testing.assert_array_equal(found.items("a")[0], values)
    assert found.number("b") == 1


LAUGHS = "a0 1;" + "".join(f"a{i + 1} ($a{i} $a{i} $a{i} $a{i});" for i in range(30))


@pytest.mark.parametrize(
    ("text", "problem", "line"),
    [
        ("a 1;\nb { c 2;", "ends before its '}'", 2),
        ("a 1;\nb 2 }", "found '}' where ';' belongs", 2),
        ('a "1;', "not closed", 1),
        ("a List<scalar> 3(1\n2\nx);", "found 'x'", 3),
        ("a List<scalar> 3(1 true 3);", "found 'true", 1),
        ("a List<scalar> 3(1 2);", "list of 3 scalars holds 2", 1),
        ("a List<scalar> 99999999999(1);", "over the limit", 1),
        ("a " + "(" * 100, "nested over 64", 1),
        ('#include "main"', "nested over 64", 1),
        (LAUGHS, "over 1,000,000 items", 1),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, problem, line):
    with pytest.raises(Unreadable, match=problem) as caught:
        read(text)
    assert caught.value.line == line


def test_a_pattern_that_would_take_exponential_time_matches_nothing(read):
    assert read('"(a+)+b" 1; "(a|aa)*b" 1; "(" 2;').find("a" * 60) is None
