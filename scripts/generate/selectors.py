#!/usr/bin/env python3
"""Write random selector cases, without verdicts, for scripts/lab/record-dra.

    scripts/generate/selectors.py --seed 1 --count 1000 >new.jsonl

Expressions are grown by type from the templates below, so most pass the checker. Some are then
given a wrong type or a slip of the keyboard. The same seed gives the same cases.
"""

import argparse
import hashlib
import json
import random
import re
from collections.abc import Callable, Iterator

DRIVER = "gpu.example.com"
ATTRIBUTES = f'device.attributes["{DRIVER}"]'
CAPACITY = f'device.capacity["{DRIVER}"]'


def words(text: str) -> list[str]:
    return text.split()


def choices(text: str) -> list[str]:
    """Alternatives are separated by a line break or by two spaces."""
    return [part.strip() for part in re.split(r"\n|  ", text) if part.strip()]


QUANTITIES = words("""0 1 -1 1k 1.5k 1000m 1.0 0.1n 500u 80Gi 81920Mi 81559Mi 141Gi 143771Mi 80G 1.5Gi 0.5Ki 99Ti 100Ti
    8Ei 16Ei 1e3 1E3 1e-3 12e-12 1e19 9223372036854775807 9223372036854775808 +5 .5 5. 007 -1.5Gi 1E 2P""")
BAD_QUANTITIES = [*words("80GB 1K 1ki Gi Pi . + 1e 1.2.3 1e1.5 0x10 1_000"), "", " 1", "1 Gi"]
VERSIONS = words("""0.0.0 1.2.3 9.0.0 8.9.0 10.0.0 550.54.15 1.2.3-rc.1 1.2.3-rc.10 1.2.3-rc.a 1.2.3-1 1.2.3+a 1.2.3+b
    1.2.3-a+b 18446744073709551615.0.0""")
BAD_VERSIONS = [*words("9.0 9 v1.2.3 v01.02 535.104.05 1.2.3-01 1.2.3- 1.2.3+ 1.2-rc 1.2.3.4 V1 00.0.00-x 1..2"), ""]
ADDRESSES = words("""10.0.0.1 10.1.2.3 0.0.0.0 127.0.0.1 169.254.1.1 224.0.0.5 239.1.1.1 255.255.255.255 :: ::1 fe80::1
    ff02::1 ff12::1 2001:db8::1 2001:DB8:0::1 ::1.2.3.4 1:0:0:2:0:0:0:3 1:2:3:4:5:6:7:: ::ffff:1.2.3.4 010.0.0.1 1.2.3
    fe80::1%eth0 00001::""")
RANGES = words("""10.0.0.0/8 10.1.2.3/16 0.0.0.0/0 10.0.0.1/32 ::/0 2001:db8::/32 fe80::1/10 ::1/128 10.0.0.0/33
    10.0.0.0/08 10.0.0.0/+8 10.0.0.0 ::ffff:1.2.3.4/120""")
TIMES = words("""2024-02-29T23:59:59Z 2025-03-30T01:30:00.123456789Z 1970-01-01T00:00:00Z 0001-01-01T00:00:00Z
    9999-12-31T23:59:59Z 1969-12-31T23:59:59.5-08:00 2025-01-01T5:00:00,25+05:45 2000-12-31T12:00:00+00:00""")
BAD_TIMES = words(
    "2025-02-29T00:00:00Z 2025-01-01 2025-01-01t00:00:00z 2025-01-01T24:00:00Z 2025-01-01T00:00:00x5+99:99"
)
DURATIONS = words("0 1s -1.5s 90m 1h30m 2562047h .5ms 1.ns 3µs 1us +1h 0.000000001s 100000h1ns")
ZONES = [
    *words("UTC Europe/Paris America/St_Johns Asia/Kolkata Australia/Lord_Howe -08:00 +05:30 2:5 -00:30 Mars/X"),
    "",
]
TEXTS = [
    *words("a b ab Hopper hopper fp8 fp8,bf16,tf32 , GPU-1a 0 42 -7 1.5 true é 日本語 a😀b aaa"),
    "",
    " x ",
    "a\nb",
]
FORMATS = words("""dns1123Label dns1123Subdomain dns1035Label dns1123LabelPrefix dns1123SubdomainPrefix
    dns1035LabelPrefix qualifiedName labelValue uri uuid byte date datetime""")
NAMES = words(
    "a a-b a- A.- 1a a.b a_b a/b a/b/c /a a/ A/b- - YQ== YQ= YWJj 2024-02-29 550e8400-e29b41d4-A716-446655440000"
)
URL_PARTS = [
    ["http://", "HTTPS://", "//", "/", "", "mailto:", "a+b:/", "1a://", "file:///"],
    ["", "", "u@", "u:p%40@", "u u@"],
    ["example.com", "Host", "[::1]", "[x]", "a b", "é", "%41", "10.0.0.1", ""],
    ["", "", ":80", ":", ":x"],
    ["", "/", "/a/b", "/a b", "/%2F", "/é", "/%zz", "/a;b,(c)", "/a|[b]"],
    ["", "", "?", "?k=1&k=2&j", "?k=a+b%21", "?k=1;j=2&k=%"],
    ["", "", "#f", "#%"],
]
REGEX_ATOMS = [
    *words(r"""a b p H é 8 , - . ^ $ \d \w \s \W \D \b \B \A \z \. \- \x61 \x{e9} \141 \pL \p{Lu} \PN \p{^Han} \p{Greek}
    [a-f] [^a] [^\d] []a] [a-] [[:alpha:]] [[:^upper:]] [\pL\d] \Qa.\E (?i) (?s) (?m) (?U) { } ] a{,2} GPU fp \n"""),
    " ",
]
BAD_REGEX_ATOMS = words(r"( ) [ \ \1 \Z \h \e \C (?x) (?=a) (?<!a) [b-a] a{2,1} a{1001} \p{Nope} [[:no:]] * [a&&b] \<")

# A placeholder <t> is an expression of type t. <x:t> names a new variable, which is in scope to its right.
TEMPLATES = {
    "bool": """<bool> && <bool>  <bool> || <bool>  (<bool> || <bool>) && <bool>  !(<bool>)  (<bool> ? <bool> : <bool>)
        <@numbers>  <@strings>  <@collections>  <@resources>  <@optionals>  <@macros>  <@dynamic>""",
    "@numbers": """<int> <order> <int>  <uint> <order> <uint>  <double> <order> <double>  <int> <less> <double>
        <uint> <less> <int>  <double> <less> <uint>  dyn(<int>) == <double>  dyn(<uint>) in <ints>  bool(<string>)
        string(<double>).startsWith(<digit>)  string(<double>).endsWith(<digit>)  (<bool>) <less> (<bool>)""",
    "@strings": """<string> <order> <string>  <string>.startsWith(<string>)  <string>.endsWith(<string>)
        <string>.contains(<string>)  <bytes> <order> <bytes>  <string>.size() <order> <int>  <string> in <strings>
        <printed>.size() % 2 == 0  <printed>.size() % 3 == 0  <string>.indexOf(<string>, <small>) <order> <small>""",
    "@regex": """<subject>.matches(<pattern>)  <subject>.matches(<pattern>)  matches(<subject>, <pattern>)
        <subject>.find(<pattern>).size() % 2 == 0  <subject>.findAll(<pattern>).size() % 2 == 0
        <subject>.findAll(<pattern>, <small>).size() <order> <small>  <subject>.matches(<pattern> + "")""",
    "@collections": """<int> in <ints>  <ints> == <ints>  <strings> != <strings>  <map> == <map>  <string> in <map>
        <ints>.isSorted()  <strings>.isSorted()  sets.contains(<ints>, <ints>)  sets.intersects(<strings>, <strings>)
        sets.equivalent(<ints>, <ints>)  has(<map>.a)  [<double>, <double>].max() <less> <double>
        [<duration>, <duration>].sum() <less> <duration>  [<any>, <any>].min() == <any>  [<any>].sum() == <int>
        [[], <ints>].size() == 2  {<int>: <bool>, <int>: <bool>}[<int>]  <quantity> in [<quantity>, <quantity>]""",
    "@resources": """<quantity>.compareTo(<quantity>) <order> 0  <quantity>.isGreaterThan(<quantity>)
        <quantity>.isLessThan(<quantity>)  <quantity> == <quantity>  <quantity>.isInteger()  sign(<quantity>) == <small>
        <quantity>.asInteger() <order> <int>  <quantity>.asApproximateFloat() <order> <double>  isQuantity(<amount>)
        <semver>.compareTo(<semver>) <order> 0  <semver>.isGreaterThan(<semver>)  <semver>.isLessThan(<semver>)
        <semver> == <semver>  <semver>.major() <order> <int>  isSemver(<version>)  isSemver(<version>, <bool>)""",
    "@optionals": """<maybe_int>.hasValue()  <maybe_int> == <maybe_int>  <maybe_any>.orValue(<any>) == <any>
        <maybe_any>.hasValue()  <maybe_any>.value() == <string>  <maybe_any>.orValue(false)  [?<maybe_int>] == <ints>
        {?"a": <maybe_int>} == <map>  <maybe_any>.optMap(<x:any>, <bool>).orValue(<bool>)  has(<domain>.?<name>.x)
        optional.ofNonZeroValue(<value>).hasValue()  cel.bind(m, <maybe_any>, m.hasValue() && m.value() == <any>)
        $C.?<size>.orValue(<quantity>).isLessThan(<quantity>)  $C[?"<size>"].optMap(<x:quantity>, <bool>).value()""",
    "@macros": """<ints>.<quantifier>(<x:int>, <bool>)  <strings>.<quantifier>(<x:string>, <bool>)
        <domain>.<quantifier>(<x:string>, <bool>)  <domain>.<quantifier>(<x:string>, <y:any>, <bool>)
        $C.<quantifier>(<x:string>, <y:quantity>, <bool>)  <ints>.<quantifier>(<x:int>, <y:int>, <bool>)
        device.attributes.<quantifier>(<x:string>, <y:domain>, <bool>)  <map>.existsOne(<x:string>, <y:int>, <bool>)
        cel.bind(<x=domain>, <bool>)  cel.bind(<x=int>, <bool>)  cel.bind(<x=string>, <bool>)
        cel.bind(<x=quantity>, <bool>)  cel.bind(<x=any>, <bool>)  cel.bind(<x=strings>, <bool>)""",
    "@dynamic": """<any>  <any> <order> <any>  <any> <order> <value>  <value> <order> <any>  <any> in [<value>]
        dyn(<value>) <order> <value>  has(<domain>.<name>)  "<name>" in <domain>  <string> in device.attributes
        type(<value>) in [<type>]  <any> + <any> == <any>  dyn(<value>).size() > <small>  <value> == null
        dyn(<value>)[<key>] == <any>  <any> in <map>  <domain> == <domain>  <any> in dyn(<value>)
        dyn(<value>).exists(<x:any>, <bool>)  string(<any>) == <string>  dyn(<value>) - dyn(<value>) != 0""",
    "@network": """isIP(<address>)  ip.isCanonical(<address>)  <ip>.family() == 4  <ip>.<ip_test>()  <ip> == <ip>
        isCIDR(<range>)  <cidr>.containsIP(<address>)  <cidr>.containsIP(<ip>)  <cidr>.containsCIDR(<range>)
        <cidr>.containsCIDR(<cidr>)  <cidr> == <cidr>  <cidr>.prefixLength() <order> <int>  string(<ip>) == <address>
        string(<cidr>).size() % 2 == 0  isURL(<link>)  isURL(<link>)  url(<link>).<url_part>().size() % 2 == 0
        url(<link>).<url_part>() == ""  url(<link>).getQuery()[?"k"].orValue([]).size() == <small>
        url(<link>) == url(<link>)""",
    "@formats": """format.<format>().validate(<candidate>).hasValue()  format.named("<format>").value() == format.uri()
        format.<format>().validate(<candidate>).orValue([]).size() == 1  format.named(<string>).hasValue()""",
    "@time": """<timestamp> <order> <timestamp>  <duration> <order> <duration>  <timestamp>.<getter>() % 2 == 0
        <timestamp>.<getter>(<zone>) % 2 == 0  <timestamp>.<getter>(<zone>) % 3 == 0  <duration>.<getter>() % 2 == 0
        string(<timestamp>).size() % 2 == 0  string(<duration>).size() % 2 == 0  int(<timestamp>) <order> <int>""",
    "@realistic": """<clause>  <clause> && <clause>  device.driver == "$D" && <clause> && <clause>  <clause> || <clause>
        cel.bind(<x=domain>, <clause> && <clause>)  !(<clause>) && (<clause> || <clause>)""",
    "clause": """<domain>.<name> == <string>  has($A.profile) && $A.profile == "1g.10gb"  $A.index <order> <small>
        $A.?model.orValue("") in ["Hopper", "Ampere"]  $A.model.lowerAscii().contains(<string>)  $A.ecc
        $A.compute.compareTo(semver(<version>)) <order> 0  $C.memory.compareTo(quantity(<amount>)) <order> 0
        $A.features.split(",").exists(f, f == <string>)  $A.uuid.matches(<pattern>)  $A.compute <order> <version>
        $C.memory <order> quantity(<amount>)  $A.compute.major() <order> <int>  $A.index % 2 == 0
        $A.model in <strings>""",
    "int": """(<int> <arithmetic> <int>)  -(<int>)  int(<value>)  int(<double>)  <string>.size()  size(<ints>)
        <ints>[<small>]
        <map>[<string>]  <ints>.sum()  <ints>.min()  <ints>.indexOf(<int>)  <string>.lastIndexOf(<string>)
        <string>.lastIndexOf(<string>, <small>)  <maybe_int>.orValue(<int>)  (<bool> ? <int> : <int>)
        <semver>.patch()""",
    "uint": "(<uint> <arithmetic> <uint>)  uint(<int>)  uint(<double>)  uint(<string>)",
    "double": "(<double> <arithmetic> <double>)  double(<int>)  double(<uint>)  double(<string>)  -(<double>)",
    "string": """(<string> + <string>)  string(<value>)  <string>.lowerAscii()  <string>.upperAscii()  <string>.trim()
        <string>.charAt(<small>)  <string>.substring(<small>)  <string>.substring(<small>, <small>)  <strings>[<small>]
        <string>.replace(<string>, <string>)  <string>.replace(<string>, <string>, <small>)  <strings>.join(<string>)
        strings.quote(<string>)  <printed>  (<bool> ? <string> : <string>)  <string>.find(<pattern>)
        string(<bytes>)""",
    "printed": """"%s".format([<value>])  "%s".format([[<value>, <value>]])  "%d%%".format([<int>])
        "%x-%X".format([<string>, <int>])  "%o %b".format([<int>, <uint>])  "%.2f".format([<double>])
        "%f %e".format([<double>, <double>])  "%<verb>".format([<value>])  "%<verb>".format([dyn(<value>)])""",
    "bytes": "bytes(<string>)  (<bytes> + <bytes>)",
    "ints": """[<int>, <int>]  (<ints> + <ints>)  <ints>.map(<x:int>, <int>)  <ints>.filter(<x:int>, <bool>)
        <ints>.map(<x:int>, <bool>, <int>)  <ints>.transformList(<x:int>, <y:int>, <int>)  [?<maybe_int>, <int>]
        [<maybe_int>, <maybe_int>].unwrapOpt()  <strings>.map(<x:string>, <int>)""",
    "strings": """[<string>, <string>]  <string>.split(<string>)  <string>.split(<string>, <small>)
        (<strings> + <strings>)
        <strings>.filter(<x:string>, <bool>)  <strings>.map(<x:string>, <string>)  <string>.findAll(<pattern>)""",
    "map": """{<string>: <int>, <string>: <int>}  <map>.transformMap(<x:string>, <y:int>, <int>)
        <map>.transformMap(<x:string>, <y:int>, <bool>, <int>)
        <strings>.transformMapEntry(<x:int>, <y:string>, {<string>: <int>})""",
    "maybe_int": """optional.of(<int>)  optional.ofNonZeroValue(<int>)  <ints>[?<small>]  <map>.?a  <ints>.first()
        <ints>.last()  <maybe_int>.or(<maybe_int>)  <maybe_int>.optMap(<x:int>, <int>)
        <maybe_int>.optFlatMap(<x:int>, <maybe_int>)""",
    "maybe_any": '<domain>.?<name>  <domain>[?<string>]  device.attributes[?"$D"].<name>  <maybe_any>.or(<maybe_any>)',
    "any": '<domain>.<name>  <domain>["<name>"]  (<bool> ? <any> : <value>)  [<any>][0]',
    "domain": "device.attributes[<string>]  (<bool> ? <domain> : <domain>)",
    "quantity": """<quantity>.add(<quantity>)  <quantity>.sub(<quantity>)  <quantity>.add(<int>)
        <quantity>.sub(<small>)""",
    "semver": "semver(<version>, <bool>)  (<bool> ? <semver> : <semver>)",
    "ip": "<cidr>.ip()",
    "cidr": "<cidr>.masked()",
    "timestamp": "(<timestamp> + <duration>)  (<timestamp> - <duration>)  timestamp(<int>)",
    "duration": "(<duration> + <duration>)  (<duration> - <duration>)  (<timestamp> - <timestamp>)",
}

LEAVES = {
    "bool": "true  false  $A.ecc  $A.index == 3  $A.missing == 1  has($A.profile)",
    "int": "0  1  2  3  -1  7  64  0x10  9223372036854775807  -9223372036854775808  9007199254740993  $A.index",
    "small": "-1  0  0  1  1  2  3  5",
    "uint": "0u  1u  3u  0xFFu  18446744073709551615u  9223372036854775808u",
    "double": """0.0  -0.0  1.0  2.5  -1.5  .1  1e3  1234567.0  1e-5  1e308  9223372036854775808.0  9007199254740992.0
        double("NaN")  double("-Inf")""",
    "string": r"""<text>  <text>  <text>  device.driver  $A.model  $A.features  'a'  r"\d"  '''a"b'''
        "\x41\u00e9\101" """,
    "subject": "<text>  <text>  $A.model  $A.uuid  $A.features",
    "bytes": r'b""  b"ab"  b"\xff"  b"é"',
    "ints": "[]  [1]  [1, 2, 3]  [3, 1, 3]  [0, -1,]",
    "strings": '["a"]  ["a", "b"]  ["fp8", "Hopper", ""]  $A.features.split(",")  []',
    "map": '{}  {"a": 1}  {"a": 0, "b": 2}',
    "maybe_int": "optional.none()  optional.of(1)  $A.?index",
    "maybe_any": "$A.?<name>",
    "any": "$A.<name>",
    "domain": """$A  $A  $A  device.attributes[device.driver]  device.attributes["other.example.org"]
        device.attributes.x""",
    "quantity": 'quantity(<amount>)  quantity(<amount>)  $C.<size>  $C["<size>"]',
    "semver": "semver(<version>)  semver(<version>)  $A.compute",
    "ip": "ip(<address>)  ip($A.address)",
    "cidr": "cidr(<range>)",
    "timestamp": "timestamp(<time>)",
    "duration": "duration(<span>)",
    "value": """<int>  <int>  <uint>  <double>  <string>  <string>  <bytes>  (<bool>)  <ints>  <strings>  <map>
        <quantity>
        <semver>  <timestamp>  <duration>  <maybe_int>  <any>  null  <ip>""",
    "key": "<small>  <string>  1u  1.0  true",
    "name": "model  model  index  index  ecc  compute  features  uuid  profile  modle",
    "size": "memory  memory  cache  lanes  memroy",
    "order": "==  ==  !=  <  <=  >  >=",
    "less": "<  <=  >  >=",
    "arithmetic": "+  +  -  -  *  /  %",
    "quantifier": "all  exists  exists_one",
    "digit": '"0"  "1"  "5"  "6"  "-"',
    "verb": "s  d  f  e  b  x  o  .1f  .12e  5d  v",
    "type": "int  string  bool  list  map  double  null_type  optional_type  net.IP  google.protobuf.Timestamp",
    "ip_test": "isUnspecified  isLoopback  isLinkLocalMulticast  isLinkLocalUnicast  isGlobalUnicast",
    "url_part": "getScheme  getHost  getHostname  getPort  getEscapedPath",
    "getter": """getFullYear  getMonth  getDate  getDayOfMonth  getDayOfYear  getDayOfWeek  getHours  getMinutes
        getSeconds  getMilliseconds""",
    "format": "  ".join(FORMATS),
}

PLACEHOLDER = re.compile(r"<(?:([xy])([:=]))?(@?[a-z_]+)>")
SLIPS = [
    *words("""( ) [ ] { } . , ? : ! - = == && | " ' \\ ` in as null 0 u e 1. .? r b _ é"""),
    " ",
    "\n",
    "// c\n",
    "",
]
Scope = tuple[tuple[str, str], ...]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.wrong_types = 0.0
        self.texts: dict[str, Callable[[], str]] = {
            "text": lambda: self.pick(TEXTS),
            "amount": lambda: self.mostly(QUANTITIES, BAD_QUANTITIES),
            "version": lambda: self.mostly(VERSIONS, BAD_VERSIONS),
            "address": lambda: self.pick(ADDRESSES),
            "range": lambda: self.pick(RANGES),
            "time": lambda: self.mostly(TIMES, BAD_TIMES),
            "span": lambda: self.mostly(DURATIONS, words("1 1d s 1.2.3s 9999999h")),
            "zone": lambda: self.pick(ZONES),
            "link": lambda: "".join(self.pick(parts) for parts in URL_PARTS),
            "candidate": lambda: self.pick([*NAMES, *NAMES, *TIMES, *BAD_TIMES, "", "a" * 64, "A" * 254]),
            "pattern": lambda: self.pattern(2),
        }

    def pick(self, options: list[str]) -> str:
        return self.random.choice(options)

    def mostly(self, good: list[str], bad: list[str]) -> str:
        return self.pick(bad if self.random.random() < 0.12 else good)

    def pattern(self, depth: int) -> str:
        parts = []
        for _ in range(self.random.randint(1, 3)):
            if depth and self.random.random() < 0.25:
                opening = self.pick(["(", "(?:", "(?i:", "(?P<n>"])
                parts.append(f"{opening}{self.pattern(depth - 1)}{self.pick(['', '|', '|a'])})")
            else:
                parts.append(self.pick(BAD_REGEX_ATOMS if self.random.random() < 0.04 else REGEX_ATOMS))
            parts.append(self.pick([""] * 9 + words("* + ? *? +? {2} {0,2} {1,} |")))
        return "".join(parts)

    def grow(self, kind: str, depth: int, scope: Scope) -> str:
        if kind in self.texts:
            return json.dumps(self.texts[kind](), ensure_ascii=False)
        if kind in TEMPLATES and kind in LEAVES and self.random.random() < self.wrong_types:
            kind = "value"
        variables = [name for name, its_kind in scope if its_kind == kind]
        if variables and self.random.random() < 0.6:
            return self.pick(variables)
        is_leaf = kind not in TEMPLATES or (
            kind in LEAVES and self.random.random() > depth * (0.6 if kind == "bool" else 0.2)
        )
        template = self.pick(choices(LEAVES[kind] if is_leaf else TEMPLATES[kind]))
        return self.fill(template, depth if kind.startswith("@") or is_leaf else depth - 1, scope)

    def fill(self, template: str, depth: int, scope: Scope) -> str:
        def replace(found: re.Match[str]) -> str:
            nonlocal scope
            letter, sign, kind = found.groups()
            if not letter:
                return self.grow(kind, depth, scope)
            name = f"{letter}{len(scope)}"
            value = f", {self.grow(kind, depth, scope)}" if sign == "=" else ""
            scope += ((name, kind),)
            return name + value

        return PLACEHOLDER.sub(replace, template)

    def near_cost_limit(self) -> str:
        """A condition in loops that are sized to bring its estimate near the limit, without running it."""
        expression = self.grow("bool", 2, ())
        rounds = 10 ** self.random.uniform(3.9, 5.3)
        for name in "ijk":
            items = ",".join("0" * round(rounds ** (1 / 3)))
            expression = f"[{items}].{self.pick(['all', 'exists', 'exists_one'])}({name}, {expression})"
        return f"true || {expression}"

    def with_slip(self) -> str:
        text = self.grow("bool", 2, ())
        at = self.random.randrange(len(text) + 1)
        return text[:at] + self.pick(SLIPS) + text[at + self.random.randint(0, 1) :]

    def expression(self, group: str) -> str:
        self.wrong_types = 0.2 if group == "types" else 0.0
        if group == "cost":
            text = self.near_cost_limit()
        elif group == "syntax":
            text = self.with_slip()
        else:
            text = self.grow("bool" if group in ("mixed", "types") else f"@{group}", self.random.randint(2, 3), ())
        return text.replace("$A", ATTRIBUTES).replace("$C", CAPACITY).replace("$D", DRIVER)

    def device(self) -> dict[str, object]:
        attributes: dict[str, object] = {
            "model": {"string": self.pick(["Hopper", "Ampere", "a", "é"])},
            "index": {"int": self.random.choice([0, 1, 3, -7])},
            "ecc": {"bool": self.random.random() < 0.5},
            "compute": {"version": self.pick(VERSIONS[:-1])},
            "features": {"string": self.pick(["fp8,bf16,tf32", "fp8", ""])},
            f"{DRIVER}/uuid": {"string": "GPU-1a2b"},
            "address": {"string": self.pick(ADDRESSES)},
            "other.example.org/model": {"int": 1},
        }
        if self.random.random() < 0.3:
            attributes["profile"] = {"string": "1g.10gb"}
        capacity = {name: {"value": self.pick(QUANTITIES)} for name in ("memory", "cache", "lanes")}
        return {"driver": DRIVER, "attributes": attributes, "capacity": capacity}

    def cases(self) -> Iterator[dict[str, object]]:
        groups = [name[1:] for name in TEMPLATES if name.startswith("@")] + words("mixed types cost cost syntax")
        seen: set[str] = set()
        while True:
            group = self.pick(groups)
            expression = self.expression(group)
            if expression not in seen:
                seen.add(expression)
                name = f"{group}-{hashlib.sha256(expression.encode()).hexdigest()[:8]}"
                yield {"id": name, "group": group, "expression": expression, "device": self.device()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=1000)
    args = parser.parse_args()
    for _, case in zip(range(args.count), Generator(args.seed).cases(), strict=False):
        print(json.dumps(case, separators=(",", ":")))


if __name__ == "__main__":
    main()
