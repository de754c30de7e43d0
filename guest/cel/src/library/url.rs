//! URLs as Kubernetes reads them: absolute, or a path from the root. Unlike a browser, it normalises almost nothing.

use std::net::Ipv6Addr;
use std::rc::Rc;

use super::Overload;
use crate::cost::Cost::Transform;
use crate::cost::UNIT;
use crate::map::Map;
use crate::meter::{Cause, Meter};
use crate::value::Value::{self, Bool, List, Str};

const PART: &str = "url.() -> string";
const SUB_DELIMITERS: &str = "!$&'()*+,;=";

pub(super) static OVERLOADS: &[Overload] = &[
    overload!("url", "(string) -> url", Transform, meter, [Str(text)] => {
        meter.work(text.len())?;
        Value::Url(Rc::new(Url::parse(text).ok_or(Cause::Invalid("it is not an absolute URL or path"))?))
    }),
    overload!("isURL", "(string) -> bool", UNIT, meter, [Str(text)] => {
        meter.work(text.len())?;
        Bool(is_url(text))
    }),
    overload!("getScheme", PART, UNIT, meter, [Value::Url(url)] => url.part(&url.scheme, meter)?),
    overload!("getHost", PART, UNIT, meter, [Value::Url(url)] => url.part(&url.host, meter)?),
    overload!("getHostname", PART, UNIT, meter, [Value::Url(url)] => url.part(url.hostname_and_port().0, meter)?),
    overload!("getPort", PART, UNIT, meter, [Value::Url(url)] => url.part(url.hostname_and_port().1, meter)?),
    overload!("getEscapedPath", PART, UNIT, meter, [Value::Url(url)] => url.part(&url.path, meter)?),
    overload!("getQuery", "url.() -> map<string, list<string>>", UNIT, meter, [Value::Url(url)] => url.query(meter)?),
];

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Url {
    scheme: String,
    /// What follows the scheme in `mailto:a@b`.
    opaque: String,
    has_authority: bool,
    user: Option<Vec<u8>>,
    /// With the port, and unescaped.
    host: String,
    /// Escaped.
    path: String,
    query: Option<String>,
    fragment: Vec<u8>,
}

pub(super) fn is_url(text: &str) -> bool {
    Url::read(text, false).is_some()
}

impl Url {
    /// It is checked as a request line, where `#` is an ordinary character, and then read as a reference.
    fn parse(text: &str) -> Option<Self> {
        let (reference, fragment) = text.split_once('#').unwrap_or((text, ""));
        is_url(text).then_some(Self { fragment: unescape(fragment)?, ..Self::read(reference, true)? })
    }

    fn read(text: &str, is_reference: bool) -> Option<Self> {
        if text.contains(|c: char| c.is_ascii_control()) {
            return None;
        }
        let is_scheme = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let (scheme, rest) = text.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", text));
        let (mut path, query) =
            rest.split_once('?').map_or((rest, None), |(path, query)| (path, Some(query.to_owned())));
        let mut url = Self { scheme: scheme.to_ascii_lowercase(), query, ..Self::default() };
        if !path.starts_with('/') && text != "*" {
            return (!scheme.is_empty()).then(|| Self { opaque: path.to_owned(), ..url });
        }
        if let Some(rest) = path.strip_prefix("//")
            && (!scheme.is_empty() || is_reference && !rest.starts_with('/'))
        {
            let authority;
            (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            url.read_authority(authority)?;
        }
        url.path = escaped_path(path)?;
        Some(url)
    }

    fn read_authority(&mut self, authority: &str) -> Option<()> {
        let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        if let Some(user) = user {
            self.user = Some(unescape(user).filter(|_| is_made_of(user, ":%@"))?);
        }
        let (name, port) = match host.rsplit_once('[') {
            Some((_, rest)) => {
                let (address, port) = rest.rsplit_once(']')?;
                let (ip, zone) = address.split_once("%25").unwrap_or((address, "none"));
                ip.parse::<Ipv6Addr>().ok().filter(|_| !zone.is_empty())?;
                (format!("[{address}]"), port)
            }
            None => {
                let (name, port) = host.split_at(host.rfind(':').unwrap_or(host.len()));
                // Only a percent sign and bytes beyond ASCII may be escaped in a name.
                let is_allowed = |escape: &str| escape.starts_with("25") || escape >= "8";
                (name.split('%').skip(1).all(is_allowed).then(|| name.to_owned())?, port)
            }
        };
        let ascii: String = name.chars().filter(char::is_ascii).collect();
        self.host = String::from_utf8_lossy(&unescape(&name)?).into_owned() + port;
        self.has_authority = true;
        ((port.is_empty() || is_port(port)) && is_made_of(&ascii, ":%[]<>\"")).then_some(())
    }

    fn hostname_and_port(&self) -> (&str, &str) {
        let colon = self.host.rfind(':').map(|at| self.host.split_at(at)).filter(|(_, port)| is_port(port));
        let (name, port) = colon.unwrap_or((&self.host, ""));
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port.trim_start_matches(':'))
    }

    /// The work of one pass over it.
    pub(crate) fn effort(&self) -> usize {
        let texts = [&self.scheme, &self.opaque, &self.host, &self.path].into_iter().chain(&self.query);
        (texts.map(String::len).sum::<usize>() + self.user.as_ref().map_or(0, Vec::len) + self.fragment.len()) / 16
    }

    fn part(&self, part: &str, meter: &mut Meter) -> Result<Value, Cause> {
        meter.work(self.effort()).map(|()| Value::text(part))
    }

    /// Malformed pairs are skipped.
    fn query(&self, meter: &mut Meter) -> Result<Value, Cause> {
        let decode = |text: &str| Some(Value::text(String::from_utf8_lossy(&unescape(&text.replace('+', " "))?)));
        let query = self.query.as_deref().unwrap_or_default();
        meter.work(query.len())?;
        let mut map = Map::default();
        for pair in query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            let (Some(key), Some(value)) = (decode(key), decode(value)) else { continue };
            let earlier = if let Some(List(values)) = map.stored(&key)? { &**values } else { &[] };
            meter.work(8 + earlier.len())?;
            let values = List(earlier.iter().cloned().chain([value]).collect());
            map.set(key, Some(values), meter)?;
        }
        Ok(Value::Map(Rc::new(map)))
    }
}

fn is_port(text: &str) -> bool {
    text.strip_prefix(':').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

fn is_unreserved(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-._~".contains(c)
}

fn is_made_of(text: &str, extra: &str) -> bool {
    text.chars().all(|c| is_unreserved(c) || SUB_DELIMITERS.contains(c) || extra.contains(c))
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (hex, rest) = part.split_at_checked(2).filter(|(hex, _)| !hex.starts_with('+'))?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

/// A path that is validly escaped stays as written. Any other is escaped afresh.
fn escaped_path(path: &str) -> Option<String> {
    let bytes = unescape(path)?;
    if is_made_of(path, ":@[]%/") {
        return Some(path.to_owned());
    }
    let escape = |byte: u8| match char::from(byte) {
        c if is_unreserved(c) || "$&+,/:;=@".contains(c) => c.to_string(),
        _ => format!("%{byte:02X}"),
    };
    Some(bytes.into_iter().map(escape).collect())
}
