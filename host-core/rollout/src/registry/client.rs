//! Requests to one repository of a registry: logging in when challenged, retrying, and limits on what is read.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use berth_service::Backoff;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use reqwest::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use super::Artifact;
use crate::loader::too_large;

/// For manifests and other JSON. Registries refuse a larger manifest too.
pub const MAX_JSON_BYTES: u64 = 4 << 20;
const RETRIES: usize = 3;

pub struct Client {
    http: reqwest::Client,
    repository: Url,
    registry: String,
    /// The rights to ask a token server for.
    scope: String,
    authorization: Option<String>,
}

impl Client {
    /// `actions` is `pull` or `pull,push`.
    pub fn new(artifact: &Artifact, actions: &str) -> anyhow::Result<Self> {
        berth_service::install_tls();
        let repository: Url = artifact.url().parse()?;
        let http = reqwest::Client::builder().user_agent("berth").connect_timeout(Duration::from_secs(10));
        let (registry, scope) = (artifact.registry.clone(), format!("repository:{}:{actions}", artifact.repository));
        Ok(Self { http: http.build()?, repository, registry, scope, authorization: None })
    }

    /// `path` starts at the repository, unless it is a whole URL.
    pub fn request(&self, method: Method, path: &str) -> anyhow::Result<RequestBuilder> {
        Ok(self.http.request(method, self.repository.join(path)?))
    }

    /// The response if it is a success, and None for "not found".
    pub async fn send(&mut self, request: RequestBuilder) -> anyhow::Result<Option<Response>> {
        let (mut backoff, mut retries, mut login_problem, mut has_logged_in) = (Backoff::default(), 0, None, false);
        loop {
            let mut attempt = request.try_clone().context("the request cannot be repeated")?.build()?;
            if let Some(authorization) = self.authorization.as_ref().filter(|_| self.is_registry(attempt.url())) {
                attempt.headers_mut().insert(AUTHORIZATION, authorization.parse()?);
            }
            let response = self.http.execute(attempt).await?;
            match response.status() {
                status if status.is_success() => return Ok(Some(response)),
                StatusCode::NOT_FOUND => return Ok(None),
                StatusCode::UNAUTHORIZED if !has_logged_in && self.is_registry(response.url()) => {
                    // Without credentials a public repository can still be read.
                    let credential = credential(&self.registry).unwrap_or_else(|problem| {
                        login_problem = Some(problem);
                        None
                    });
                    (self.authorization, has_logged_in) = (self.log_in(&response, credential).await?, true);
                }
                status
                    if (status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()) && retries < RETRIES =>
                {
                    retries += 1;
                    tokio::time::sleep(backoff.failed()).await;
                }
                _ => {
                    let refusal = refusal("the registry", response).await;
                    return Err(login_problem.into_iter().fold(refusal, anyhow::Error::context));
                }
            }
        }
    }

    /// Credentials go to the registry alone, and not to where it redirects.
    fn is_registry(&self, url: &Url) -> bool {
        url.origin() == self.repository.origin()
    }

    /// The `Authorization` header that meets the response's challenge.
    async fn log_in(
        &self,
        response: &Response,
        credential: Option<DockerCredential>,
    ) -> anyhow::Result<Option<String>> {
        let headers = response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
        let mut challenges = headers.filter_map(|header| http_auth::parse_challenges(header).ok()).flatten();
        let Some(bearer) = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
            let Some(DockerCredential::UsernamePassword(user, password)) = credential else { return Ok(None) };
            return Ok(Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))));
        };
        let given = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let realm: Url = given("realm").context("the registry names no token server")?.parse()?;
        let is_as_safe = realm.scheme() == "https" || self.repository.scheme() == "http";
        ensure!(is_as_safe || credential.is_none(), "the registry's token server `{realm}` does not use HTTPS");
        let mut fields = vec![("scope", self.scope.clone())];
        fields.extend(given("service").map(|service| ("service", service)));
        let request = match credential {
            Some(DockerCredential::IdentityToken(token)) => {
                fields.extend([
                    ("grant_type", "refresh_token".into()),
                    ("refresh_token", token),
                    ("client_id", "berth".into()),
                ]);
                self.http.post(realm).form(&fields)
            }
            Some(DockerCredential::UsernamePassword(user, password)) => {
                self.http.get(realm).query(&fields).basic_auth(user, Some(password))
            }
            None => self.http.get(realm).query(&fields),
        };
        let response = request.send().await?;
        if !response.status().is_success() {
            return Err(refusal("the token server", response).await);
        }
        let answer: Value = serde_json::from_slice(&read(response, MAX_JSON_BYTES).await?).unwrap_or_default();
        let token = ["access_token", "token"].iter().find_map(|key| answer[key].as_str().filter(|it| !it.is_empty()));
        Ok(Some(format!("Bearer {}", token.context("the token server gave no token")?)))
    }
}

/// A response's body, if it is within the limit.
pub async fn read(mut response: Response, limit: u64) -> anyhow::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        ensure!(body.len() as u64 <= limit, too_large(limit));
    }
    Ok(body)
}

async fn refusal(server: &str, response: Response) -> anyhow::Error {
    let status = response.status();
    let body: Value = serde_json::from_slice(&read(response, 1 << 20).await.unwrap_or_default()).unwrap_or_default();
    let cause = body["errors"][0]["message"].as_str().map(|message| format!(": {message:.200}"));
    anyhow!("{server} answered {status}{}", cause.unwrap_or_default())
}

/// What `docker login` stored for the registry, in `$DOCKER_CONFIG` or `~/.docker`, or its credential helper has.
fn credential(registry: &str) -> anyhow::Result<Option<DockerCredential>> {
    use CredentialRetrievalError::{ConfigNotFound, ConfigReadError, HelperFailure, NoCredentialConfigured};
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(server) {
        Ok(credential) => Ok(Some(credential)),
        Err(ConfigNotFound | ConfigReadError | NoCredentialConfigured | HelperFailure { .. }) => Ok(None),
        Err(error) => bail!("the Docker credentials for `{registry}` are unusable ({error})"),
    }
}
