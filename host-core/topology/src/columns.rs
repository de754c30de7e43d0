//! Which columns and rows of a site's own sheet are the inventory.

use std::str::FromStr;

use berth_engine::topology::LevelShape;

/// What a column can stand for. Each is also its default header.
pub const ROLES: [&str; 6] = ["node", "parent", "base", "position", "features", "name"];

/// `ROLE=HEADER`. An empty header turns the role off.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub role: &'static str,
    pub header: String,
}

impl FromStr for Column {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (role, header) = text.split_once('=').ok_or("write it as in `node=Hostname`")?;
        let role = ROLES.into_iter().find(|known| known.eq_ignore_ascii_case(role.trim()));
        match role.ok_or_else(|| format!("before the `=` comes one of `{}`", ROLES.join("`, `")))? {
            "node" if header.trim().is_empty() => Err("the column `node` cannot be turned off".into()),
            role => Ok(Self { role, header: header.trim().to_lowercase() }),
        }
    }
}

/// `KEY=VALUE` or `KEY!=VALUE`, for a column or a Node's label.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub key: String,
    value: String,
    is_negated: bool,
}

impl FromStr for Filter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) =
            text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("write it as in `Type=GB200`")?;
        let is_negated = key.ends_with('!');
        Ok(Self { key: key.trim_end_matches('!').trim().into(), value: value.trim().to_lowercase(), is_negated })
    }
}

impl Filter {
    /// Every key has to match, in any case. Several values for one key are alternatives.
    pub fn all_match<'a>(filters: &[Self], value_of: impl Fn(&str) -> Option<&'a str>) -> bool {
        let is_equal = |filter: &Self| value_of(&filter.key).unwrap_or_default().to_lowercase() == filter.value;
        filters.iter().all(|filter| match filter.is_negated {
            true => !is_equal(filter),
            false => filters
                .iter()
                .any(|other| !other.is_negated && other.key.eq_ignore_ascii_case(&filter.key) && is_equal(other)),
        })
    }
}

/// A level whose ids are in a column or a label. Its name is the key's last part, in the characters of a label.
pub fn level(source: &str, holds: Option<u32>) -> LevelShape {
    const LONGEST: usize = 63;
    let last = source.rsplit('/').next().unwrap_or(source).to_ascii_lowercase();
    let words = last.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = Vec::from_iter(words).join("-");
    if ["", "block", "domain", "pool"].contains(&&*name) {
        name = format!("upper-{name}");
    }
    name.truncate(LONGEST);
    LevelShape { name: name.trim_end_matches('-').into(), source: source.into(), holds }
}
