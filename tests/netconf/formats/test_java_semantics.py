"""A value is the one that Java computes, or else it is asked for. It is never silently another."""

import pytest

import netconf
from netconf import NetconfError

START = "new NeuralNetConfiguration.Builder().seed(n)"
HEAD = "new OutputLayer.Builder().nIn(3).nOut(2).build()"
CHAIN = f"{START}.list().layer({HEAD}).build();"
GRAPH = f'{START}.graphBuilder().addInputs("x").addLayer("y", {HEAD}, "x").setOutputs("y").build();'


def outcome(members, body, network=CHAIN):
    """The seed, which is the variable `n`, or the code of the error."""
    text = f"class A {{ {members} public static void main(String[] args) {{ {body} var conf = {network} }} }}"
    try:
        return netconf.loads(text, "A.java").settings.seed
    except NetconfError as problem:
        return problem.diagnostics[0].code


BASE = "static class P { int w = 4; int get() { return w; } }"
KNOWN = [
    ("static double one() { return 1; }", "int n = (int) (one() / 2 * 10);", 5),
    ("static double half(double... x) { return x[0] / 2; }", "int n = (int) (half(1) * 10);", 5),
    ("", "int n = (int) ((true ? 1 : 2.0) / 2 * 10);", 5),
    ("", 'int n = ("" + (char) 97).length();', 1),
    ("", "int n = 4; if (++n < 0) throw new Error();", 5),
    (BASE + "static class Q extends P { int w = 9; }", "int n = new Q().get();", 4),
    (BASE + "static class Q extends P { Q() { super.w = 9; } }", "int n = new Q().get();", 9),
    ("static class P { int w = 4; P() { w = 9; } } static class Q extends P { Q() {} }", "int n = new Q().w;", 9),
    ("int w = 4; class I { I() { w++; A.this.w++; } } int f() { new I(); return w; }", "int n = new A().f();", 6),
    ('static final String B = "x";', 'int n = 1; switch ("B") { case B: n = 2; }', 1),
    (
        "",
        """Set<Character> s = new LinkedHashSet<>(); for (char c : "hello".toCharArray()) s.add(c);
        List<Character> all = new ArrayList<>(); all.addAll(s); int n = all.size();""",
        4,
    ),
]


@pytest.mark.parametrize(("members", "body", "value"), KNOWN)
def test_values_are_javas(members, body, value):
    assert outcome(members, body) == value


@pytest.mark.parametrize(
    ("members", "body"),
    [
        ("static class C { static int w = 4; }", "if (args.length > 0) C.w = 9; int n = C.w;"),
        ("static int n = 0; static void up(int k) { n++; if (k > 0) up(k - 1); }", "up(3);"),
        ("static int n = 0; static void up(Object x) { n++; }", "items.forEach(A::up);"),
        ("static int n = 4;", "new Runnable() { public void run() { n = 9; } }.run();"),
        (BASE, "int n = new P() { int get() { return 9; } }.get();"),
        ("@Setter int w = 4;", "A a = new A(); a.setW(9); int n = a.w;"),
        ('@Parameter(names = "-w") int w = 4;', "A a = new A(); new JCommander(a).parse(args); int n = a.w;"),
        ("", "int n = 0; while (n++ < args.length) {}"),
        ("", "int n = 1; switch (3) { case Other.WIDE: n = 2; }"),
        ("", "int[] a = {4}; fill(new int[][] {a}); int n = a[0];"),
        ("", "Integer[] a = {4}; List.of(9).toArray(a); int n = a[0];"),
        ("", "int n = 0; for (int each : new HashSet<>(List.of(2, 1))) n = each;"),
        ("", 'String s = "ab"; for (int i = 0; i < 60; i++) s = String.format("%s%s", s, s); int n = s.length();'),
    ],
)
def test_a_value_that_may_have_changed_is_asked_for(members, body):
    assert outcome(members, body) == "N123"


@pytest.mark.parametrize(
    ("network", "result"),
    [
        (GRAPH + 'var v = (LayerVertex) conf.getVertices().get("y"); v.getLayerConf().getLayer().setNOut(5);', "N126"),
        (GRAPH + 'conf.getVertices().remove("y");', "N126"),
        (GRAPH + 'System.out.println(conf.getVertices().get("y").toString());', 1),
        (CHAIN + "for (var each : conf.getConfs()) each.getLayer().setNOut(5);", "N126"),
        (CHAIN + "conf.getConf(0).getLayer().getIUpdater().setLearningRate(1);", "N126"),
        (CHAIN.replace(HEAD, "head") + "head.setNOut(5);", "N126"),
        (CHAIN + "if (args.length > 0) conf.getConf(0).getLayer().setNOut(5);", "N123"),
    ],
)
def test_changes_to_a_finished_network_are_noticed(network, result):
    assert outcome("", f"int n = 1; var head = {HEAD};", network) == result
