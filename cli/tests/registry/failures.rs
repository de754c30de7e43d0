//! Registries that log in, page and fail in ways that the real one here cannot be made to.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use berth_engine::Digest;
use serde_json::{Value, json};

use crate::registry::Registry;
use crate::support::policies::tiny;
use crate::support::{Ran, Scratch, command, run};

const INDEX: &str = "content-type: application/vnd.oci.image.index.v1+json\r\n";

/// A status, further header lines and a body.
type Response = (u16, String, Vec<u8>);

/// Serves on loopback. `respond` gets the whole request as text, and the server's address.
fn serve(respond: impl Fn(&str, &str) -> Response + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let own = address.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (mut reader, mut request) = (BufReader::new(&stream), String::new());
            while reader.read_line(&mut request).unwrap() > 2 {}
            let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            reader.take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
            let (status, headers, body) = respond(&request, &own);
            let head =
                format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    address
}

/// A repository's manifests and blobs, by the last part of their path.
#[derive(Clone, Default)]
struct Contents(BTreeMap<String, Vec<u8>>);

impl Contents {
    /// With a module under the tag `v1`. Returns its manifest's descriptor too.
    fn with_module() -> (Self, Value) {
        let mut contents = Self::default();
        let manifest = contents.add_artifact("application/wasm", &tiny("served"));
        contents.0.insert("v1".into(), contents.0[manifest["digest"].as_str().unwrap()].clone());
        (contents, manifest)
    }

    fn add(&mut self, media_type: &str, bytes: &[u8]) -> Value {
        self.0.insert(Digest::of(bytes).to_string(), bytes.into());
        json!({"mediaType": media_type, "digest": Digest::of(bytes), "size": bytes.len()})
    }

    fn add_artifact(&mut self, media_type: &str, bytes: &[u8]) -> Value {
        let manifest = json!({"schemaVersion": 2, "layers": [self.add(media_type, bytes)]});
        self.add("application/vnd.oci.image.manifest.v1+json", manifest.to_string().as_bytes())
    }

    fn get(&self, request: &str) -> Response {
        let name = request.split(' ').nth(1).unwrap().rsplit('/').next().unwrap();
        self.0.get(name).map_or((404, String::new(), Vec::new()), |bytes| (200, String::new(), bytes.clone()))
    }
}

fn inspect(address: &str, docker_config: Value, flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    scratch.write("config.json", docker_config.to_string());
    let mut berth = command();
    berth.args(["policy", "inspect", &format!("oci://{address}/team/policy:v1")]).args(flags);
    run(berth.env("DOCKER_CONFIG", scratch.path("")), "")
}

#[test]
fn a_challenge_on_the_manifest_is_met_with_whatever_credential_there_is() {
    let (contents, _) = Contents::with_module();
    let wanting = |proof: &'static str| {
        let contents = contents.clone();
        serve(move |request, own| match request.contains(" /token") {
            true if request.contains(proof) && request.contains("scope=repository%3Ateam%2Fpolicy%3Apull") => {
                (200, String::new(), br#"{"access_token": "granted"}"#.into())
            }
            false if request.contains("Bearer granted") => contents.get(request),
            _ => (401, format!("www-authenticate: Bearer realm=\"http://{own}/token\",service=\"s\"\r\n"), Vec::new()),
        })
    };
    let address = wanting("grant_type=refresh_token&refresh_token=mine");
    inspect(&address, json!({"auths": {&address: {"identitytoken": "mine"}}}), &[]).exits(0);
    inspect(&address, json!({}), &[]).exits(2).reports("401");
    let address = wanting("Basic dTpw");
    inspect(&address, json!({"auths": {&address: {"auth": "dTpw"}}}), &[]).exits(0);
    inspect(&wanting("GET"), json!({"credsStore": "not-installed"}), &[]).exits(0);
}

#[test]
fn an_index_is_followed_and_a_manifest_has_a_limit() {
    let (contents, manifest) = Contents::with_module();
    let under_the_tag = |bytes: Vec<u8>| {
        let mut contents = contents.clone();
        contents.0.insert("v1".into(), bytes);
        inspect(&serve(move |request, _| contents.get(request)), json!({}), &[])
    };
    let other = json!({"digest": "unread", "platform": {"architecture": "amd64", "os": "linux"}});
    under_the_tag(json!({"manifests": [other, manifest]}).to_string().into())
        .exits(0)
        .prints(Digest::of(&tiny("served")).hex());
    under_the_tag(vec![b' '; 5 << 20]).exits(2).reports("larger than the limit of 4 MiB");
}

#[test]
fn a_signature_is_found_on_any_page_and_an_unread_page_is_not_its_absence() {
    let tools = Registry::open();
    tools.make_key("ours");
    tools.cosign("sign-blob", "ours.key", &["--bundle", "bundle", &tools.scratch.write("module", tiny("served"))]);
    let key = ["--policy-key", &tools.scratch.path("ours.pub")];
    let (mut contents, _) = Contents::with_module();
    let bundle_type = "application/vnd.dev.sigstore.bundle.v0.3+json";
    let others =
        Vec::from_iter((0..70).map(|number| contents.add_artifact(bundle_type, format!("[{number}]").as_bytes())));
    let ours = contents.add_artifact(bundle_type, tools.scratch.read("bundle").as_bytes());
    let with_second_page = |status: u16, listed: Value| {
        let (contents, first) = (contents.clone(), json!({ "manifests": others }).to_string());
        let address = serve(move |request, _| match (request.contains("/referrers/"), request.contains("?page=2")) {
            (true, false) => (200, format!("{INDEX}link: <?page=2>; rel=\"next\"\r\n"), first.clone().into()),
            (true, true) => (status, INDEX.into(), json!({ "manifests": listed }).to_string().into()),
            (false, _) => contents.get(request),
        });
        inspect(&address, json!({}), &key)
    };
    with_second_page(200, json!([ours])).exits(0).prints("signature   verified");
    with_second_page(200, Value::Null).exits(3).reports("has no signature");
    for status in [400, 429, 503] {
        with_second_page(status, json!([])).exits(2).reports("cannot fetch the policy").reports(&status.to_string());
    }
}
