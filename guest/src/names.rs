//! The forms that the API server and Slurm demand of names.

use crate::types::Finding;

/// A form of name in Kubernetes.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    DnsLabel,
    Subdomain,
    Driver,
    /// An attribute's or a capacity's name, without its domain.
    Identifier,
    LabelKey,
    LabelValue,
}

impl Form {
    pub fn admits(self, name: &str) -> bool {
        match self {
            Self::DnsLabel => name.len() <= 63 && is_dns_part(name),
            Self::Subdomain => name.len() <= 253 && name.split('.').all(is_dns_part),
            Self::Driver => name.len() <= 63 && Self::Subdomain.admits(&name.to_lowercase()),
            Self::Identifier => {
                name.len() <= 32
                    && name.starts_with(|c: char| !c.is_ascii_digit())
                    && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            }
            Self::LabelKey => match name.split_once('/') {
                Some((prefix, name)) => Self::Subdomain.admits(prefix) && is_label_part(name),
                None => is_label_part(name),
            },
            Self::LabelValue => name.is_empty() || is_label_part(name),
        }
    }

    /// The error for a name that does not have this form. `what` is its role, such as "driver name".
    pub fn refusal(self, name: &str, what: &str) -> Option<Finding> {
        (!self.admits(name)).then(|| match name {
            "" => missing(what),
            _ => Finding::error("invalid-name", format!("`{name}` is not a valid {what}")).with_help(self.help()),
        })
    }

    fn help(self) -> &'static str {
        match self {
            Self::DnsLabel => "use up to 63 of `a-z`, `0-9` and `-`, with a letter or digit at each end",
            Self::Subdomain => "use up to 253 of `a-z`, `0-9`, `-` and `.`, with a letter or digit at each end",
            Self::Driver => "use a DNS name of up to 63 characters, such as `gpu.nvidia.com`",
            Self::Identifier => "use up to 32 letters, digits and `_`, and do not start with a digit",
            Self::LabelKey => "use an optional DNS name and `/`, then up to 63 letters, digits, `-`, `_` and `.`",
            Self::LabelValue => "use up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
        }
    }
}

pub(crate) fn missing(what: &str) -> Finding {
    Finding::error("missing-field", format!("the {what} is missing"))
}

/// Whether Slurm reads the text as one node's name. To Slurm, `ALL` is every node.
pub(crate) fn is_node_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'))
        && !name.eq_ignore_ascii_case("all")
}

fn is_dns_part(part: &str) -> bool {
    is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

fn is_label_part(part: &str) -> bool {
    part.len() <= 63 && is_word(part, |c| c.is_ascii_alphanumeric(), "-_.")
}

fn is_word(text: &str, plain: fn(char) -> bool, joiners: &str) -> bool {
    text.starts_with(plain) && text.ends_with(plain) && text.chars().all(|c| plain(c) || joiners.contains(c))
}
