//! IP addresses and CIDR ranges.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::rc::Rc;

use super::Overload;
use crate::cost::Cost::{Scan, Subnet, TwoScans};
use crate::cost::UNIT;
use crate::meter::Cause::{self, Invalid};
use crate::value::Value::{self, Bool, Int, Ip, Str};

const TEST: &str = "ip.() -> bool";

pub(super) static OVERLOADS: &[Overload] = &[
    overload!("ip", "(string) -> ip", Scan, [Str(text)] => Ip(Rc::new(address(text)?))),
    overload!("isIP", "(string) -> bool", Scan, [Str(text)] => Bool(address(text).is_ok())),
    overload!("ip.isCanonical", "(string) -> bool", TwoScans, [Str(text)] => {
        Bool(address(text)?.to_string() == **text)
    }),
    overload!("family", "ip.() -> int", UNIT, [Ip(ip)] => Int(if ip.is_ipv4() { 4 } else { 6 })),
    overload!("isUnspecified", TEST, UNIT, [Ip(ip)] => Bool(ip.is_unspecified())),
    overload!("isLoopback", TEST, UNIT, [Ip(ip)] => Bool(ip.is_loopback())),
    overload!("isLinkLocalUnicast", TEST, UNIT, [Ip(ip)] => Bool(is_link_local(**ip))),
    overload!("isLinkLocalMulticast", TEST, UNIT, [Ip(ip)] => Bool(match **ip {
        IpAddr::V4(ip) => matches!(ip.octets(), [224, 0, 0, _]),
        IpAddr::V6(ip) => ip.segments()[0] & 0xff0f == 0xff02,
    })),
    overload!("isGlobalUnicast", TEST, UNIT, [Ip(ip)] => {
        let is_special = ip.is_unspecified() || ip.is_loopback() || ip.is_multicast() || **ip == Ipv4Addr::BROADCAST;
        Bool(!is_special && !is_link_local(**ip))
    }),
    overload!("cidr", "(string) -> cidr", Scan, [Str(text)] => Value::Cidr(Rc::new(Cidr::parse(text)?))),
    overload!("isCIDR", "(string) -> bool", Scan, [Str(text)] => Bool(Cidr::parse(text).is_ok())),
    overload!("ip", "cidr.() -> ip", UNIT, [Value::Cidr(cidr)] => Ip(Rc::new(cidr.address))),
    overload!("prefixLength", "cidr.() -> int", UNIT, [Value::Cidr(cidr)] => Int(cidr.bits.into())),
    overload!("masked", "cidr.() -> cidr", UNIT, [Value::Cidr(cidr)] => {
        Value::Cidr(Rc::new(Cidr { address: cidr.mask(cidr.address), bits: cidr.bits }))
    }),
    overload!("containsIP", "cidr.(string) -> bool", Subnet { base: 4, parses: true },
        [Value::Cidr(cidr), Str(text)] => Bool(cidr.contains(address(text)?))),
    overload!("containsIP", "cidr.(ip) -> bool", Subnet { base: 4, parses: false },
        [Value::Cidr(cidr), Ip(ip)] => Bool(cidr.contains(**ip))),
    overload!("containsCIDR", "cidr.(string) -> bool", Subnet { base: 7, parses: true },
        [Value::Cidr(cidr), Str(text)] => Bool(cidr.covers(&Cidr::parse(text)?))),
    overload!("containsCIDR", "cidr.(cidr) -> bool", Subnet { base: 7, parses: false },
        [Value::Cidr(cidr), Value::Cidr(other)] => Bool(cidr.covers(other))),
];

fn address(text: &str) -> Result<IpAddr, Cause> {
    match text.parse() {
        Ok(IpAddr::V6(ip)) if ip.to_ipv4_mapped().is_some() => Err(Invalid("an IPv4-mapped address is not allowed")),
        parsed => parsed.map_err(|_| Invalid("it is not an IP address")),
    }
}

fn is_link_local(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

/// An address with a prefix length. The bits past the prefix are kept.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cidr {
    address: IpAddr,
    bits: u32,
}

impl Cidr {
    fn parse(text: &str) -> Result<Self, Cause> {
        const MALFORMED: Cause = Invalid("it is not a range such as 10.0.0.0/8");
        let (ip, length) = text.rsplit_once('/').ok_or(MALFORMED)?;
        let address = address(ip)?;
        let most = if address.is_ipv4() { Ipv4Addr::BITS } else { Ipv6Addr::BITS };
        let bits = length.parse().ok().filter(|bits: &u32| *bits <= most && bits.to_string() == length);
        Ok(Self { address, bits: bits.ok_or(MALFORMED)? })
    }

    pub(crate) fn prefix_bytes(&self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    fn mask(&self, ip: IpAddr) -> IpAddr {
        match ip {
            IpAddr::V4(ip) => Ipv4Addr::from_bits(ip.to_bits() & !u32::MAX.unbounded_shr(self.bits)).into(),
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & !u128::MAX.unbounded_shr(self.bits)).into(),
        }
    }

    fn contains(&self, ip: IpAddr) -> bool {
        self.mask(ip) == self.mask(self.address)
    }

    fn covers(&self, other: &Self) -> bool {
        self.bits <= other.bits && self.contains(other.address)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.bits)
    }
}
