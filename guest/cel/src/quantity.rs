//! Kubernetes quantities such as `80Gi`, with exact arithmetic.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::{BigInt, Sign};
use num_traits::{Signed, ToPrimitive, Zero};

use crate::diagnostic::{Diagnostic, excerpt};

const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// The power of ten of the smallest amount, `1n`.
const NANO: i64 = -9;
/// The most digits that are ever written out. It bounds the work on a text such as `1e2000000000`.
const MOST_DIGITS: u32 = 12_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Notation {
    Binary,
    Decimal,
    Exponent,
}

/// An amount. Equality and order go by value, so `1Gi` equals `1024Mi`. It prints in canonical form.
#[derive(Clone, Debug)]
pub struct Quantity {
    /// The value is `digits` times ten to the power of `scale`.
    digits: BigInt,
    scale: i64,
    notation: Notation,
    /// Whether Kubernetes holds it in 64 bits. `isInteger` answers by this, not by the value.
    compact: bool,
}

impl Quantity {
    /// Reads a quantity in an API object, as the API server stores it: `1.5Gi` becomes `1536Mi`.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let written = Self::literal(text.trim()).ok_or_else(|| Self::refusal(text))?;
        Ok(Self::literal(&written.to_string()).unwrap_or(written))
    }

    /// The sum, unless it would take more than 12,000 digits.
    pub(crate) fn checked_add(&self, other: &Self) -> Option<Self> {
        let notation = if self.is_zero() { other.notation } else { self.notation };
        let compact = self.compact && other.compact;
        if compact && (self.is_zero() || other.is_zero()) {
            return Some(Self { notation, ..if other.is_zero() { self } else { other }.clone() });
        }
        let scale = self.scale.min(other.scale);
        let (left, right) = (self.digits_at(scale)?, other.digits_at(scale)?);
        let digits = &left + &right;
        let compact = compact && [&left, &right, &digits].iter().all(|n| n.to_i64().is_some());
        Some(Self { digits, scale, notation, compact })
    }

    /// The difference, unless it would take more than 12,000 digits.
    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        self.checked_add(&Self { digits: -&other.digits, ..other.clone() })
    }

    /// The amount in billionths, held within `i128`.
    pub fn nanos(&self) -> i128 {
        let limit = if self.digits.is_negative() { i128::MIN } else { i128::MAX };
        self.rounded_to(NANO).and_then(|digits| digits.to_i128()).unwrap_or(limit)
    }

    /// An amount in billionths that prints with the same kind of suffix as this one.
    pub fn with_nanos(&self, nanos: i128) -> Self {
        Self { digits: nanos.into(), scale: NANO, notation: self.notation, compact: false }
    }

    /// The amount for a message: exact if that takes few digits, and else like `55.8G`.
    pub fn rounded(&self) -> String {
        self.readable_like(self).trim_start_matches("about ").into()
    }

    fn is_zero(&self) -> bool {
        self.digits.is_zero()
    }

    /// Reads the argument of `quantity()`.
    pub(crate) fn literal(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (notation, power) = read_suffix(suffix)?;
        if text.is_empty() || text.len() > MOST_DIGITS as usize {
            return None;
        }
        let mut digits = BigInt::parse_bytes(format!("0{whole}{fraction}").as_bytes(), 10)?;
        if text.starts_with('-') {
            digits = -digits;
        }
        let places = fraction.len() as i64;
        let width = whole.trim_start_matches('0').len().max(1) as i64;
        let quantity = if notation == Notation::Binary {
            let compact = places == 0 && width + 3 * power <= 14;
            Self { digits: digits << (10 * power), scale: -places, notation, compact }
        } else {
            let scale = power - places;
            Self { digits, scale, notation, compact: width + places <= 18 && scale >= NANO }
        };
        if quantity.compact {
            Some(quantity)
        } else {
            // A bare suffix such as `Gi` is zero only in the compact form.
            (!whole.is_empty() || places > 0).then(|| quantity.within_range())
        }
    }

    pub(crate) fn refusal(text: &str) -> Diagnostic {
        let tight: String = text.split_whitespace().collect();
        let number = tight.trim_end_matches(char::is_alphabetic);
        let unit = tight.strip_prefix(number).and_then(|unit| unit.chars().next()).map(|c| c.to_ascii_uppercase());
        let help = match unit.filter(|unit| "KMGTPE".contains(*unit) && number.parse::<f64>().is_ok()) {
            Some(unit) => {
                let (number, decimal) = (excerpt(number), if unit == 'K' { 'k' } else { unit });
                format!("write `{number}{unit}i` for powers of 1024, or `{number}{decimal}` for powers of 1000")
            }
            None => "a quantity is a number and an optional suffix, such as `80Gi`, `100G` or `500m`".to_owned(),
        };
        Diagnostic::new("invalid-quantity", format!("`{}` is not a quantity", excerpt(text))).help(help)
    }

    /// The same number with decimal suffixes for binary ones: `141G` for `141Gi`.
    pub(crate) fn decimal_namesake(&self) -> Option<Self> {
        Self::literal(&self.to_string().strip_suffix('i')?.replace('K', "k"))
    }

    /// The exact text. If that is long, a rounded amount follows, with the kind of suffix that `model` has.
    pub(crate) fn readable_like(&self, model: &Self) -> String {
        const MOST_DIGITS_READ: usize = 6;
        let (exact, value) = (self.to_string(), self.as_float());
        let (base, suffixes): (f64, _) = if model.notation == Notation::Binary {
            (1024.0, &BINARY_SUFFIXES[..])
        } else {
            (1000.0, &DECIMAL_SUFFIXES[3..])
        };
        let amounts = std::iter::successors(Some(value), |amount| Some(amount / base));
        match amounts.zip(suffixes).find(|(amount, _)| (1.0..base).contains(amount)) {
            Some((amount, suffix)) if split_digits(&exact).0.len() > MOST_DIGITS_READ => {
                format!("about {amount:.1}{suffix}")
            }
            _ => exact,
        }
    }

    pub(crate) fn is_compact(&self) -> bool {
        self.compact
    }

    /// What `asInteger()` gives.
    pub(crate) fn as_integer(&self) -> Option<i64> {
        if !self.compact || self.scale < 0 {
            return None;
        }
        let power = 10_i64.checked_pow(u32::try_from(self.scale).ok()?);
        if self.is_zero() { Some(0) } else { self.digits.to_i64()?.checked_mul(power?) }
    }

    /// What `asApproximateFloat()` gives: the digits and the power are rounded apart, then multiplied.
    pub(crate) fn as_float(&self) -> f64 {
        let ten_to = |power: i64| format!("1e{power}").parse().unwrap_or(f64::NAN);
        let (coarse, fine) = (ten_to(self.scale / 32 * 32), ten_to(self.scale.abs() % 32));
        self.digits.to_f64().unwrap_or(f64::NAN) * if self.scale < 0 { coarse / fine } else { coarse * fine }
    }

    pub(crate) fn sign(&self) -> i64 {
        self.digits.sign().cmp(&Sign::NoSign) as i64
    }

    /// The same value, no longer held in 64 bits.
    pub(crate) fn widened(&self) -> Self {
        Self { compact: false, ..self.clone() }
    }

    /// The work of adding or comparing the two, which is quadratic in their digits and nothing for real amounts.
    pub(crate) fn effort_with(&self, other: &Self) -> usize {
        let digits = self.digits.bits().max(other.digits.bits()) / 3 + self.scale.abs_diff(other.scale);
        (digits.min(MOST_DIGITS.into()) as usize / 64).pow(2)
    }

    /// Rounds away from zero to `1n`, and caps a binary amount at the largest `i64`.
    fn within_range(mut self) -> Self {
        if let Some(digits) = self.rounded_to(NANO).filter(|digits| !digits.is_zero()) {
            (self.digits, self.scale) = (digits, NANO);
        }
        if self.notation == Notation::Binary && self.magnitude() > Self::from(i64::MAX) {
            (self.digits, self.scale) = (BigInt::from(i64::MAX * self.sign()), 0);
        }
        self
    }

    fn magnitude(&self) -> Self {
        Self { digits: self.digits.abs(), ..self.clone() }
    }

    /// The digits of the same value at a scale no larger than its own.
    fn digits_at(&self, scale: i64) -> Option<BigInt> {
        if self.is_zero() || scale == self.scale {
            return Some(self.digits.clone());
        }
        Some(&self.digits * power_of_ten(self.scale - scale)?)
    }

    fn rounded_to(&self, scale: i64) -> Option<BigInt> {
        if scale <= self.scale {
            return self.digits_at(scale);
        }
        // With fewer bits than places, the amount is less than one unit.
        let places = Some(scale - self.scale).filter(|places| places.unsigned_abs() < self.digits.bits());
        let Some(unit) = places.and_then(power_of_ten) else { return Some(self.digits.signum()) };
        Some((self.digits.abs() + &unit - 1) / unit * self.digits.signum())
    }

    fn binary_text(&self) -> Option<String> {
        let mut digits = self.rounded_to(0)?;
        if self.magnitude() < Self::from(1024) || *self != (Self { digits: digits.clone(), scale: 0, ..self.clone() }) {
            return None;
        }
        let steps = (digits.trailing_zeros()? / 10).min(6) as usize;
        digits >>= 10 * steps;
        Some(format!("{digits}{}", BINARY_SUFFIXES.get(steps)?))
    }

    fn decimal_text(&self) -> String {
        let all = self.digits.to_string();
        let digits = all.trim_end_matches('0');
        let scale = self.scale + (all.len() - digits.len()) as i64;
        let padding = scale.rem_euclid(3);
        let (zeros, power) = ("0".repeat(padding as usize), scale - padding);
        let suffix = usize::try_from((power - NANO) / 3).ok().and_then(|index| DECIMAL_SUFFIXES.get(index));
        match suffix.filter(|_| self.notation != Notation::Exponent || power == 0) {
            Some(suffix) => format!("{digits}{zeros}{suffix}"),
            None => format!("{digits}{zeros}e{power}"),
        }
    }

    fn compare_small(&self, other: &Self) -> Option<Ordering> {
        let scale = self.scale.min(other.scale);
        let aligned = |q: &Self| {
            let power = 10_i64.checked_pow(u32::try_from(q.scale - scale).ok()?)?;
            q.digits.to_i128()?.checked_mul(power.into())
        };
        Some(aligned(self)?.cmp(&aligned(other)?))
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}

/// The notation, and the power of 1024 or of ten.
fn read_suffix(suffix: &str) -> Option<(Notation, i64)> {
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|index| index as i64);
    if let Some(index) = position(&DECIMAL_SUFFIXES) {
        return Some((Notation::Decimal, NANO + 3 * index));
    }
    if let Some(index) = position(&BINARY_SUFFIXES) {
        return Some((Notation::Binary, index));
    }
    // Kubernetes keeps the low 32 bits of an exponent.
    let exponent = suffix.strip_prefix(['e', 'E'])?.parse::<i64>().ok()? as i32;
    Some((Notation::Exponent, exponent.into()))
}

fn power_of_ten(power: i64) -> Option<BigInt> {
    u32::try_from(power).ok().filter(|power| *power <= MOST_DIGITS).map(|power| BigInt::from(10).pow(power))
}

impl From<i64> for Quantity {
    fn from(units: i64) -> Self {
        Self { digits: units.into(), scale: 0, notation: Notation::Decimal, compact: true }
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.scale == other.scale {
            return self.digits.cmp(&other.digits);
        }
        self.compare_small(other).unwrap_or_else(|| {
            let scale = self.scale.min(other.scale);
            match (self.digits_at(scale), other.digits_at(scale)) {
                (Some(left), Some(right)) => left.cmp(&right),
                // One is too long to write out, so it is the further from zero.
                (None, _) => self.sign().cmp(&0),
                (_, None) => 0.cmp(&other.sign()),
            }
        })
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() {
            return f.pad("0");
        }
        let binary = if self.notation == Notation::Binary { self.binary_text() } else { None };
        f.pad(&binary.unwrap_or_else(|| self.decimal_text()))
    }
}
