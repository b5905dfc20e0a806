"""Reports made by hand, for the writers."""

from pinneapple_check.records import Check, Location, Report, Status, summarise

HOSTILE = (
    "a\n::error::forged\r  ::add-mask::x ##[error]old \x1b[2J\x00\u202e\udc80 <script>alert(1)</script> "
    "![i](http://a.test/i) www.a.test | `c` **b** $m$ @team ]]> %0A {0}"
)


def report_of(*checks, **more):
    names = dict.fromkeys(check.target for check in checks)
    targets = [summarise(name, "model", name, [c for c in checks if c.target == name]) for name in names]
    return Report(list(checks), targets, **more)


def check(status=Status.FAIL, message="T rises with k", **fields):
    defaults = {"rule": "PC303", "target": "slab", "location": Location("pinneapple.toml", 8)}
    return Check(status, message, **{**defaults, **fields})
