//! The name of an artifact in a registry.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use berth_engine::Digest;

/// A tag or a digest in a registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    pub(super) registry: String,
    pub(super) repository: String,
    tag: Option<String>,
    pub(super) digest: Option<Digest>,
    plain_http: bool,
}

impl FromStr for Artifact {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text)
            .ok_or_else(|| format!("`{text}` is not `oci://REGISTRY/NAME:TAG` or `oci://REGISTRY/NAME@sha256:...`"))
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "oci{}://{}", if self.plain_http { "+http" } else { "" }, self.reference())
    }
}

impl Artifact {
    fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://").unwrap_or(("oci", text));
        let (rest, digest) = match rest.split_once('@') {
            Some((rest, digest)) => (rest, Some(digest.parse().ok().filter(|_| digest.starts_with("sha256:"))?)),
            None => (rest, None),
        };
        let (registry, name) = rest.split_once('/')?;
        let (repository, tag) = name.split_once(':').map_or((name, None), |(repository, tag)| (repository, Some(tag)));
        let is_word = |word: &str, more: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c));
        let is_part =
            |part: &str| part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') && is_word(part, "_.-");
        // Docker would take a name without a registry to mean Docker Hub, and a mistyped path must not end up there.
        let names_registry = (registry.contains(['.', ':']) || registry == "localhost") && !registry.starts_with('.');
        let is_valid = names_registry && is_word(registry, ".-:[]") && repository.split('/').chain(tag).all(is_part);
        let library = if registry == "docker.io" && !repository.contains('/') { "library/" } else { "" };
        (is_valid && matches!(scheme, "oci" | "oci+http")).then(|| Self {
            registry: registry.into(),
            repository: format!("{library}{repository}"),
            tag: tag.or(digest.is_none().then_some("latest")).map(Into::into),
            digest,
            plain_http: scheme == "oci+http",
        })
    }

    /// Its name without a scheme, as other registry tools take it.
    pub fn reference(&self) -> String {
        let tag = self.tag.iter().map(|tag| format!(":{tag}"));
        let digest = self.digest.iter().map(|digest| format!("@{digest}"));
        format!("{}/{}{}", self.registry, self.repository, String::from_iter(tag.chain(digest)))
    }

    /// What its manifest is asked for by.
    pub(super) fn version(&self) -> String {
        self.digest.as_ref().map(Digest::to_string).or_else(|| self.tag.clone()).unwrap_or_default()
    }

    pub(super) fn at(&self, manifest: Digest) -> Self {
        Self { tag: None, digest: Some(manifest), ..self.clone() }
    }

    /// Where the repository's manifests and blobs are.
    pub(super) fn url(&self) -> String {
        let host =
            self.registry.rsplit_once(':').map_or(&*self.registry, |(host, _port)| host).trim_matches(['[', ']']);
        let is_loopback = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        let scheme = if self.plain_http || is_loopback { "http" } else { "https" };
        let server = if self.registry == "docker.io" { "registry-1.docker.io" } else { &self.registry };
        format!("{scheme}://{server}/v2/{}/", self.repository)
    }
}

#[cfg(test)]
mod tests {
    use super::Artifact;

    #[test]
    fn a_name_gives_the_url_of_its_manifest() {
        let url =
            |text: &str| text.parse::<Artifact>().map(|it| format!("{}manifests/{}", it.url(), it.version())).ok();
        let digest = format!("sha256:{}", "0".repeat(64));
        for (text, expected) in [
            ("oci://r.example/a/b:v1", "https://r.example/v2/a/b/manifests/v1"),
            ("oci+http://r.example:5000/a", "http://r.example:5000/v2/a/manifests/latest"),
            ("[::1]:5000/a:v1", "http://[::1]:5000/v2/a/manifests/v1"),
            ("oci://docker.io/a:v1", "https://registry-1.docker.io/v2/library/a/manifests/v1"),
            (&format!("oci://r.example/a:v1@{digest}"), &format!("https://r.example/v2/a/manifests/{digest}")),
        ] {
            assert_eq!(url(text).as_deref(), Some(expected));
        }
        for text in
            ["team/policy:v1", "../policy.wasm", "oci://r.example/a/../b", "oci://r.example/a:", "oci://r.example/a?b"]
        {
            assert_eq!(url(text), None, "{text}");
        }
    }
}
