//! Functions on quantities and versions.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::rc::Rc;

use super::{OVERFLOW, Overload};
use crate::cost::Cost::Scan;
use crate::cost::UNIT;
use crate::meter::{Cause, Meter};
use crate::value::Origin;
use crate::value::Value::{self, Amount, Bool, Double, Int, Semver, Str};
use crate::{Quantity, Version};

const TEST: &str = "quantity.(quantity) -> bool | semver.(semver) -> bool";
const ORDER: &str = "quantity.(quantity) -> int | semver.(semver) -> int";
const ARITHMETIC: &str = "quantity.(quantity) -> quantity | quantity.(int) -> quantity";

pub(super) static OVERLOADS: &[Overload] = &[
    overload!("isGreaterThan", TEST, UNIT, meter, [a, b] => Bool(order(a, b, meter)?.is_gt())),
    overload!("isLessThan", TEST, UNIT, meter, [a, b] => Bool(order(a, b, meter)?.is_lt())),
    overload!("compareTo", ORDER, UNIT, meter, [a, b] => Int(order(a, b, meter)? as i64)),
    overload!("quantity", "(string) -> quantity", Scan, meter, [Str(text)] => {
        Amount(Rc::new(read(text, meter)?.ok_or(Cause::Quantity)?), Origin::Parsed)
    }),
    overload!("isQuantity", "(string) -> bool", Scan, meter, [Str(text)] => Bool(read(text, meter)?.is_some())),
    overload!("sign", "(quantity) -> int", UNIT, [Amount(amount, _)] => Int(amount.sign())),
    overload!("asApproximateFloat", "quantity.() -> double", UNIT, meter, [Amount(amount, _)] => {
        meter.work(20 + amount.effort_with(amount))?;
        Double(amount.as_float())
    }),
    overload!("isInteger", "quantity.() -> bool", UNIT, meter, [Amount(amount, _)] => {
        Bool(held(amount, meter)?.as_integer().is_some())
    }),
    overload!("asInteger", "quantity.() -> int", UNIT, meter, [Amount(amount, _)] => {
        let reason = "Kubernetes does not hold this quantity as an integer; use `compareTo` or `asApproximateFloat`";
        Int(held(amount, meter)?.as_integer().ok_or(Cause::Invalid(reason))?)
    }),
    overload!("add", ARITHMETIC, UNIT, meter, [Amount(a, _), b] => compute(a, b, Quantity::checked_add, meter)?),
    overload!("sub", ARITHMETIC, UNIT, meter, [Amount(a, _), b] => compute(a, b, Quantity::checked_sub, meter)?),
    overload!("semver", "(string) -> semver", Scan, [Str(text)] => version(text, false)?),
    overload!("semver", "(string, bool) -> semver", Scan, [Str(text), Bool(lenient)] => version(text, *lenient)?),
    overload!("isSemver", "(string) -> bool", Scan, [Str(text)] => Bool(version(text, false).is_ok())),
    overload!("isSemver", "(string, bool) -> bool", Scan, [Str(text), Bool(lenient)] => {
        Bool(version(text, *lenient).is_ok())
    }),
    overload!("major", "semver.() -> int", UNIT, [Semver(version)] => Int(version.0.major as i64)),
    overload!("minor", "semver.() -> int", UNIT, [Semver(version)] => Int(version.0.minor as i64)),
    overload!("patch", "semver.() -> int", UNIT, [Semver(version)] => Int(version.0.patch as i64)),
];

fn read(text: &str, meter: &mut Meter) -> Result<Option<Quantity>, Cause> {
    let quantity = Quantity::literal(text);
    meter.work(20 + text.len() + quantity.as_ref().map_or(0, |quantity| quantity.effort_with(quantity)))?;
    Ok(quantity)
}

fn version(text: &str, lenient: bool) -> Result<Value, Cause> {
    let version = if lenient { Version::lenient(text) } else { Version::strict(text) };
    version.map(|version| Semver(Rc::new(version))).ok_or(Cause::Version)
}

/// The quantity as Kubernetes holds it at this point of the evaluation.
fn held<'q>(amount: &'q Rc<Quantity>, meter: &mut Meter) -> Result<Cow<'q, Quantity>, Cause> {
    meter.work(meter.widened.len() / 16)?;
    let is_widened = meter.widened.iter().any(|widened| Rc::ptr_eq(widened, amount));
    Ok(if is_widened { Cow::Owned(amount.widened()) } else { Cow::Borrowed(amount) })
}

fn order(left: &Value, right: &Value, meter: &mut Meter) -> Result<Ordering, Cause> {
    match (left, right) {
        (Semver(left), Semver(right)) => meter.work(left.effort()).map(|()| left.precedence(right)),
        (Amount(left, _), Amount(right, _)) => {
            meter.work(left.effort_with(right))?;
            if !held(right, meter)?.is_compact() && held(left, meter)?.is_compact() {
                meter.widened.push(left.clone());
            }
            Ok(left.cmp(right))
        }
        _ => Err(Cause::Types),
    }
}

fn compute(
    left: &Rc<Quantity>,
    right: &Value,
    operation: fn(&Quantity, &Quantity) -> Option<Quantity>,
    meter: &mut Meter,
) -> Result<Value, Cause> {
    let right = match right {
        Amount(amount, _) => held(amount, meter)?,
        Int(units) => Cow::Owned(Quantity::from(*units)),
        _ => return Err(Cause::Types),
    };
    meter.work(8 + left.effort_with(&right))?;
    let result = operation(&*held(left, meter)?, &right).ok_or(OVERFLOW)?;
    Ok(Amount(Rc::new(result), Origin::Computed))
}
