//! The quantities that `add` and `sub` have overwritten, in the releases that have that bug.

use std::borrow::Cow;
use std::rc::Rc;

use crate::Quantity;
use crate::meter::{Cause, Meter};
use crate::value::Value;

/// Each such quantity, with what it holds now.
#[derive(Default)]
pub(super) struct Overwritten(Vec<[Rc<Quantity>; 2]>);

impl Overwritten {
    /// A big decimal shares its digits with the result, and so with every later result of that.
    pub fn record(&mut self, receiver: &Value, result: &Value, meter: &Meter) {
        let (Value::Amount(old, _), Value::Amount(new, _)) = (receiver, result) else { return };
        if !old.is_compact() || meter.widened.iter().any(|widened| Rc::ptr_eq(widened, old)) {
            self.0.iter_mut().filter(|[_, now]| Rc::ptr_eq(now, old)).for_each(|[_, now]| *now = new.clone());
            self.0.push([old.clone(), new.clone()]);
        }
    }

    /// Kubernetes makes a folded quantity anew each time.
    pub fn forget(&mut self, folded: &Value) {
        if let Value::Amount(amount, _) = folded {
            self.0.retain(|[old, _]| !Rc::ptr_eq(old, amount));
        }
    }

    /// The arguments of a call as they are by now.
    pub fn current<'v>(&self, values: &'v [Value], meter: &mut Meter) -> Result<Cow<'v, [Value]>, Cause> {
        if self.0.is_empty() {
            return Ok(Cow::Borrowed(values));
        }
        meter.work(self.0.len() / 4)?;
        let current = |value: &Value| {
            let Value::Amount(amount, origin) = value else { return None };
            let [_, now] = self.0.iter().find(|[old, _]| Rc::ptr_eq(old, amount))?;
            Some(Value::Amount(now.clone(), *origin))
        };
        Ok(values.iter().map(|value| current(value).unwrap_or_else(|| value.clone())).collect())
    }
}
