use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::*;

fn source(name: &str, bytes: impl Into<Vec<u8>>) -> Arc<Source> {
    Source::decode(name, bytes.into()).unwrap()
}

fn read(name: &str, text: &str) -> Result<Input, Problem> {
    Input::from_sources([source(name, text)])
}

fn values(text: &str) -> Vec<Value> {
    read("a.yaml", text).unwrap().documents.iter().map(|document| document.parse().unwrap()).collect()
}

fn marked(problem: &Problem) -> (usize, &str) {
    let place = problem.place.as_ref().unwrap();
    (place.line(), &place.source.text[place.bytes.clone()])
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    count: u32,
}

#[derive(Debug, Deserialize)]
struct Whole {
    parts: Vec<Part>,
}

#[test]
fn every_encoding_gives_the_same_text() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for bytes in [
        "\u{feff}a: é\r\n".into(),
        "a: é\r".into(),
        utf16("\u{feff}a: é\r\n", u16::to_le_bytes),
        utf16("\u{feff}a: é\n", u16::to_be_bytes),
    ] {
        assert_eq!(source("a.yaml", bytes).text, "a: é\n");
    }
    assert_eq!(source("a.csv", *b"caf\xe9").text, "café");
    let error = Source::decode("a.yaml", utf16("a: 1\n", u16::to_le_bytes)).unwrap_err();
    assert!(error.to_string().contains("UTF-16 without a byte order mark"), "{error}");
}

#[test]
fn a_dump_that_is_cut_anywhere_before_its_kind_is_refused() {
    let dump = "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Node\n  metadata:\n    name: a\nkind: List";
    for end in 1..dump.len() {
        assert!(read("a.yaml", &dump[..end]).is_err(), "{}", &dump[..end]);
    }
    for whole in [dump, "kind: NodeList\nitems:\n- metadata: {name: a}\n", r#"{"items": [{"kind": "Node"}]}"#] {
        assert_eq!(read("a.yaml", whole).unwrap().documents.len(), 1);
    }
}

#[test]
fn scalars_keep_their_spelling() {
    let input = read("a.yaml", "a: 9.10\nb: 007\nc: 1e3\nd: no\ne: \"x\\n\"\nf: 18446744073709551616").unwrap();
    let fields: BTreeMap<String, Text> = input.documents[0].parse().unwrap();
    let texts: Vec<_> = fields.values().map(|text| &**text).collect();
    assert_eq!(texts, ["9.10", "007", "1e3", "no", "x\n", "18446744073709551616"]);
}

#[test]
fn anchors_merges_and_empty_documents() {
    let text =
        "---\n---\n# nothing\n---\na: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}\nc: [*x, ~]\nd:\ndefaultMode: 0644\n---\n";
    let expected =
        json!({"a": {"p": 1, "q": 2}, "b": {"p": 1, "q": 3}, "c": [{"p": 1, "q": 2}, null], "defaultMode": 420});
    assert_eq!(values(text), [expected]);
}

#[test]
fn lists_are_opened_and_objects_sorted() {
    let text = r#"{"kind": "NodeList", "apiVersion": "v1", "items": [{"metadata": {"name": "b"}}, {"metadata": {"name": "a"}}]}
        [{"kind": "Node", "metadata": {"name": 7}}, {"kind": "Node", "apiVersion": "other.io/v1"}, {"kind": "Pod"}]"#;
    let input = read("-", text).unwrap();
    let names: Vec<_> = input.of_kind("", "Node").unwrap().iter().map(|node| node.subject.name.clone()).collect();
    assert_eq!(names, ["7", "a", "b"]);
}

#[test]
fn a_slip_in_its_header_does_not_hide_an_object() {
    let pools = |json: &str| read("a.json", json).unwrap().of_kind("example.com", "Pool").map(|found| found.len());
    assert_eq!(pools(r#"{"kind": "Pool", "metadata": {"name": "a"}, "metadata": {"name": "a"}}"#).unwrap(), 1);
    assert_eq!(pools(r#"{"kind": "Pool", "metadata": {"name": "a"}, "items": 3}"#).unwrap(), 1);
    assert_eq!(pools(r#"{"kind": "Pool", "apiVersion": "storage.example.org/v1"}"#).unwrap(), 0);
    for api_version in ["v1", "exmaple.com/v1"] {
        let problem = pools(&json!({"kind": "Pool", "apiVersion": api_version}).to_string()).unwrap_err();
        assert_eq!(problem.finding.help.unwrap(), "did you mean `example.com/v1`?");
    }
}

#[test]
fn only_a_differing_repeat_is_an_error() {
    let node = "kind: Node\nmetadata: {name: a}\n";
    assert_eq!(read("a.yaml", &format!("{node}---\n{node}")).unwrap().of_kind("", "Node").unwrap().len(), 1);
    let problem = read("a.yaml", &format!("{node}---\n{node}spec: {{}}")).unwrap().of_kind("", "Node").unwrap_err();
    assert_eq!(marked(&problem), (5, "a"));
    assert!(problem.finding.help.unwrap().contains("a.yaml:2"));
}

#[test]
fn a_mistake_is_placed_and_explained() {
    for (name, text, line, mark, message) in [
        (
            "a.yaml",
            "parts:\n- count: 1\n- cuont: 2",
            3,
            "cuont",
            "parts[1].cuont: unknown field `cuont` (did you mean `count`?)",
        ),
        ("a.yaml", "x: é\nparts:\n- count: many", 3, "many", "found string \"many\""),
        ("a.json", "{\n\"parts\": [{\"count\": 1.5}]}", 2, "1.5", "parts[0].count: expected a whole number"),
        ("a.yaml", "a: 1\nparts: {count: 1}", 2, "parts", "expected a list, found a mapping"),
    ] {
        let problem = read(name, text).unwrap().documents[0].parse::<Whole>().unwrap_err();
        assert_eq!(marked(&problem), (line, mark));
        assert!(problem.to_string().contains(message), "{problem}");
    }
    let whole: Whole = read("a.yaml", "parts: [{count: 3}]").unwrap().documents[0].parse().unwrap();
    assert_eq!(whole.parts[0].count, 3);
}

#[test]
fn a_key_with_dots_is_found() {
    let input = read("a.yaml", "labels:\n  a: 1\n  a.b/c: here\n").unwrap();
    for path in ["labels.a.b/c", "labels[a.b/c]", "labels[\"a.b/c\"]"] {
        assert_eq!(marked(&input.documents[0].problem(Finding::error("x", "y").at(path))), (3, "here"));
    }
}

#[test]
fn broken_and_oversized_yaml_is_refused() {
    let levels = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let bomb = format!("a0: &a0 [x, x]\n{}", levels.collect::<String>());
    for (text, message) in [
        (bomb.as_str(), "aliases expand to more than"),
        (&format!("a: {}{}", "[".repeat(150), "]".repeat(150)), "nested deeper"),
        ("a: 1\nb: 2\na: 3", "a.yaml:3: the key `a` appears twice"),
        ("a: 1\nb: [", "invalid YAML"),
        ("a: &x [*x]", "inside its own anchor"),
    ] {
        let problem = read("a.yaml", text).unwrap_err();
        assert!(problem.to_string().contains(message), "{problem}");
    }
}

fn table(text: &str) -> Result<Table, Problem> {
    Table::read(&source("a.csv", text), Header { required: &["node", "base"], optional: &["position"] }, |_, _| true)
}

#[test]
fn a_table_is_read_however_it_was_saved() {
    for text in [
        "node,base\nn1,007\n",
        "sep=;\nRacks, hall A;\n;\n Base ;NODE;Notes\n\n007; n1;\n;;\n",
        "node,notes,base\nn1,\"two\n\"\"lines\"\"\",007\n",
        "rack,node,base,load\n#1,n1,007,#DIV/0!\n#2 is gone,n2,008\n",
        "node\tbase\n# spare\n\"n1\"\t007\t\nnode\tbase",
    ] {
        let table = table(text).unwrap();
        let cells = |row: &Row| ["node", "base"].map(|name| row.cell(table.column(name).unwrap()).to_owned());
        assert_eq!(table.rows.iter().map(cells).collect::<Vec<_>>(), [["n1", "007"]], "{text:?}");
    }
}

#[test]
fn a_bad_table_names_its_line() {
    for (text, message) in [
        ("node,rack\nn1,r1", "a.csv:1: base: no column is named `base`; there are `node`, `rack`"),
        ("node,base,postion\n", "unknown column `postion` (did you mean `position`?)"),
        ("node,base\n\nn[1,3],r1", "a.csv:3: this row has 3 cells"),
        ("Racks\nHosts,Rack\nn1,r1", "a.csv:2: node: no column is named `node`"),
        ("node,base,notes\nn1,r1,\"new PDU\nn2,r2,\n", "a.csv:2: a `\"` in this row is not closed"),
        ("node,base,notes\nn1,r1,\"new\nn2,r2,19\" wide\n", "a.csv:2: a `\"` in this row is not closed"),
        ("node,base\n#REF!,r1\n", "a.csv:2: node: `#REF!` is a spreadsheet's error"),
        ("node,base\nn1,#N/A\n", "a.csv:2: base: `#N/A` is a spreadsheet's error"),
        ("", "is empty"),
    ] {
        let problem = table(text).unwrap_err();
        assert!(problem.to_string().contains(message), "{problem}");
    }
    let table = table("node,base\nr1,r1").unwrap();
    assert_eq!(table.problem(&table.rows[0], Finding::error("x", "y").at("base")).place.unwrap().bytes, 13..15);
}

#[test]
fn a_large_dump_gives_the_same_objects_and_places() {
    let node =
        |number| format!("apiVersion: v1\nkind: Node\nmetadata:\n  name: n{number}\nparts:\n- count: {number}\n");
    let item = |number| format!("- {}\n", node(number).trim_end().replace('\n', "\n  "));
    let list = format!("apiVersion: v1\nitems:\n{}kind: List\n", (0..1000).map(item).collect::<String>());
    let stream = (0..1000).map(node).collect::<Vec<_>>().join("---\n");
    for (text, line) in [(list, 6002), (stream, 6999)] {
        let text = text.replace("count: 999", "count: many");
        // A comment sends the whole file the general way.
        assert_eq!(values(&text), values(&format!("{text}# end")));
        let problem = read("a.yaml", &text).unwrap().documents[999].parse::<Whole>().unwrap_err();
        assert_eq!(marked(&problem), (line, "many"));
    }
}
